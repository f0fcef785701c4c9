// The files that let a colleague, or CI, use a project that `init` wrote.
import { createHash } from 'node:crypto';
import { jsonText, type ProjectFile } from '../../model/cluster/starter.js';
import { ownManifest, packOwnPackage, readOwnFile, tarballName } from './own-package.js';

const WORKFLOWS = ['plan-gate.yml', 'apply-on-merge.yml', 'drift.yml'];

interface WorkflowValues {
  readonly stack: string;
  readonly terraform: 'terraform' | 'tofu';
  /** The stack creates servers, and so has the variable ssh_public_key. */
  readonly needsSshKey: boolean;
}

/** Where a project keeps its copy of k3s-rescale, which is on no registry. */
export function tarballPath(): string {
  return `vendor/${tarballName()}`;
}

/** The copy of k3s-rescale, and a lock file that pins it and the dependencies that it was tested with. */
export async function packageFiles(project: string): Promise<[tarball: ProjectFile, lock: ProjectFile]> {
  const tarball = await packOwnPackage();
  const { name, version, dependencies, bin, engines } = ownManifest();
  const resolved = `file:${tarballPath()}`;
  const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
  const packages = {
    '': { name: project, dependencies: { [name]: resolved } },
    [`node_modules/${name}`]: { version, resolved, integrity, dependencies, bin, engines },
    ...(JSON.parse(readOwnFile('dist/locked-dependencies.json')) as object),
  };
  // In npm's own order, so that its next install leaves the file as it is.
  const sorted = Object.entries(packages).sort(([a], [b]) => a.localeCompare(b, 'en'));
  const lock = { name: project, lockfileVersion: 3, requires: true, packages: Object.fromEntries(sorted) };
  return [
    { name: tarballPath(), content: tarball, ifPresent: 'it must be a tarball of this version' },
    { name: 'package-lock.json', content: jsonText(lock), ifPresent: 'run "npm install" to update it' },
  ];
}

/** The workflows in examples/, filled in for this project. */
export function workflowFiles({ stack, terraform, needsSshKey }: WorkflowValues): ProjectFile[] {
  const sshKey = needsSshKey ? '\n  TF_VAR_ssh_public_key: ${{ vars.SSH_PUBLIC_KEY }}' : '';
  return WORKFLOWS.map((name) => {
    const text = readOwnFile(`examples/workflows/${name}`)
      .replace(/^# Copy this file to .*\n/m, '')
      .replace(/STACK: prod.*/, `STACK: '${stack}'`)
      .replace('TERRAFORM_BINARY_NAME: tofu', `TERRAFORM_BINARY_NAME: ${terraform}${sshKey}`);
    return {
      name: `.github/workflows/${name}`,
      content: terraform === 'tofu' ? text : withTerraform(text),
      ifPresent: `compare it with node_modules/k3s-rescale/examples/workflows/${name}`,
    };
  });
}

function withTerraform(workflow: string): string {
  return workflow
    .replace('opentofu/setup-opentofu@v1', 'hashicorp/setup-terraform@v3')
    .replace('tofu_wrapper', 'terraform_wrapper');
}
