import { PROGRAMS, type ProgramName } from './catalogue.js';

interface Platform {
  readonly os: 'linux' | 'darwin';
  readonly arch: 'amd64' | 'arm64';
}

export interface Release {
  /** The program itself, or a zip or tar archive with the program somewhere in it. */
  readonly url: string;
  /** Where its SHA-256 is published. */
  readonly checksumUrl: string;
}

/** Where the program's maker publishes it for this platform, if they do. */
export function releaseOf(name: ProgramName, { os, arch }: Platform): Release | undefined {
  const { version } = PROGRAMS[name];
  const from = (base: string, file: string, checksums: string): Release => ({
    url: `${base}/${file}`,
    checksumUrl: `${base}/${checksums}`,
  });
  const github = (repository: string): string => `https://github.com/${repository}/releases/download/v${version}`;
  const archive = `${name}_${version}_${os}_${arch}`;

  switch (name) {
    case 'tofu':
      return from(github('opentofu/opentofu'), `${archive}.zip`, `tofu_${version}_SHA256SUMS`);
    case 'terraform':
      return from(
        `https://releases.hashicorp.com/terraform/${version}`,
        `${archive}.zip`,
        `terraform_${version}_SHA256SUMS`,
      );
    case 'terragrunt':
      return from(github('gruntwork-io/terragrunt'), `terragrunt_${os}_${arch}.tar.gz`, 'SHA256SUMS');
    case 'etcd':
    case 'etcdctl':
      return os === 'linux'
        ? from(github('etcd-io/etcd'), `etcd-v${version}-linux-${arch}.tar.gz`, 'SHA256SUMS')
        : undefined;
    case 'actionlint':
      return from(github('rhysd/actionlint'), `${archive}.tar.gz`, `actionlint_${version}_checksums.txt`);
    case 'conftest': {
      const platform = `${os === 'linux' ? 'Linux' : 'Darwin'}_${arch === 'amd64' ? 'x86_64' : arch}`;
      return from(github('open-policy-agent/conftest'), `conftest_${version}_${platform}.tar.gz`, 'checksums.txt');
    }
    case 'shellcheck':
      return {
        url: `${github('koalaman/shellcheck')}/shellcheck-v${version}.${os}.${arch === 'amd64' ? 'x86_64' : 'aarch64'}.tar.xz`,
        // There is no file of checksums, but the release's own record has a digest of each asset.
        checksumUrl: `https://api.github.com/repos/koalaman/shellcheck/releases/tags/v${version}`,
      };
    default:
      if (os !== 'linux' && name !== 'kubectl') return undefined;
      return from(`https://dl.k8s.io/release/v${version}/bin/${os}/${arch}`, name, `${name}.sha256`);
  }
}

export function thisPlatform(): Platform | undefined {
  const { platform: os, arch } = process;
  if ((os !== 'linux' && os !== 'darwin') || (arch !== 'x64' && arch !== 'arm64')) return undefined;
  return { os, arch: arch === 'x64' ? 'amd64' : arch };
}
