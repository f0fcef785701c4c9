export interface Program {
  /** The version that the lab installs, and is tested with. */
  readonly version: string;
  readonly condaPackage: string;
  readonly versionArguments: readonly string[];
  /** What a copy on the PATH must print to be used instead. */
  readonly acceptable: RegExp;
}

const KUBERNETES = { version: '1.34.3', versionArguments: ['--version'], acceptable: /^Kubernetes v1\.3[3-5]\./m };
// etcdctl 3.6 can no longer restore a snapshot.
const ETCD = { version: '3.4.16', condaPackage: 'etcd', acceptable: /^etcd(ctl)? version: 3\.[45]\./im };

export const PROGRAMS = {
  tofu: {
    version: '1.11.5',
    condaPackage: 'opentofu',
    versionArguments: ['version'],
    acceptable: /^OpenTofu v1\.([89]|\d\d)\./m,
  },
  terraform: {
    version: '1.15.5',
    condaPackage: 'terraform',
    versionArguments: ['version'],
    acceptable: /^Terraform v1\.([89]|\d\d)\./m,
  },
  terragrunt: {
    version: '1.0.6',
    condaPackage: 'terragrunt',
    versionArguments: ['--version'],
    acceptable: /^terragrunt version v?1\./m,
  },
  etcd: { ...ETCD, versionArguments: ['--version'] },
  etcdctl: { ...ETCD, versionArguments: ['version'] },
  'kube-apiserver': { ...KUBERNETES, condaPackage: 'kubernetes-server' },
  'kube-controller-manager': { ...KUBERNETES, condaPackage: 'kubernetes-server' },
  'kube-scheduler': { ...KUBERNETES, condaPackage: 'kubernetes-server' },
  kubelet: { ...KUBERNETES, condaPackage: 'kubernetes-node' },
  kubectl: {
    version: KUBERNETES.version,
    condaPackage: 'kubernetes-client',
    versionArguments: ['version', '--client'],
    acceptable: /^Client Version: v1\.3[3-5]\./m,
  },
  actionlint: {
    version: '1.7.12',
    condaPackage: 'actionlint',
    versionArguments: ['--version'],
    acceptable: /^v?1\.([7-9]|\d\d)\./,
  },
  conftest: { version: '0.68.0', condaPackage: 'conftest', versionArguments: ['--version'], acceptable: /^OPA: 1\./m },
  shellcheck: {
    version: '0.11.0',
    condaPackage: 'shellcheck',
    versionArguments: ['--version'],
    acceptable: /^version: 0\.(9|\d\d)\./m,
  },
} as const satisfies Record<string, Program>;

export type ProgramName = keyof typeof PROGRAMS;

export const PROGRAM_NAMES = Object.keys(PROGRAMS) as ProgramName[];
