import { posix } from 'node:path';
import { kubeletFlag } from '../../model/guest/k3s-options.js';
import { DROP_IN_NAME } from '../../model/kubelet/arguments.js';
import type { Foundation } from '../../model/kubelet/layers.js';
import { outputOf, type RemoteHost, succeeds } from '../ssh/remote-host.js';
import { type K3sSetup, parseConfig } from './k3s-setup.js';
import { entriesIn, readIfPresent } from './replies.js';

/**
 * One of k3s's files, changed so that a run can be killed at any moment. While the copy is there, the file is not yet
 * known to be good, and SSH alone can put the old one back. k3s reads neither that copy nor a half-written file.
 */
export class GuardedFile {
  /** The path of the copy. That copy is an empty file if there was no original. */
  readonly copy: string;
  private readonly draft: string;

  constructor(
    protected readonly host: RemoteHost,
    readonly path: string,
  ) {
    this.copy = `${path}.k3s-rescale-old`;
    this.draft = `${path}.k3s-rescale-new`;
  }

  read(): Promise<string | undefined> {
    return readIfPresent(this.host, this.path);
  }

  isGuarded(): Promise<boolean> {
    return succeeds(this.host, ['test', '-e', this.copy]);
  }

  /** An earlier run's copy stays: it is the last file known to be good. */
  async guard(): Promise<void> {
    if (await this.isGuarded()) return;
    if (await succeeds(this.host, ['test', '-e', this.path])) await this.draftFrom(this.path);
    else await this.draftOf('');
    await this.publish(this.copy);
  }

  /** `undefined` removes the file. */
  async write(text: string | undefined): Promise<void> {
    if (text === undefined) return this.remove(this.path);
    await this.draftOf(text);
    await this.publish(this.path);
  }

  /** Leaves the copy, for a run that is killed before k3s has been seen to start with it. */
  async restore(): Promise<void> {
    if (!(await this.isGuarded())) return;
    if (!(await succeeds(this.host, ['test', '-s', this.copy]))) return this.remove(this.path);
    await this.draftFrom(this.copy);
    await this.publish(this.path);
  }

  async release(): Promise<void> {
    await this.remove(this.draft, this.copy);
  }

  /** The new file has been verified. */
  accept(): Promise<void> {
    return this.release();
  }

  /** Copied on the node, since config.yaml holds the cluster's token. */
  private async draftFrom(source: string): Promise<void> {
    await outputOf(this.host, ['cp', '-p', source, this.draft]);
  }

  private async draftOf(text: string): Promise<void> {
    await outputOf(this.host, ['mkdir', '-p', posix.dirname(this.path)]);
    await outputOf(this.host, ['tee', this.draft], { input: text });
    await outputOf(this.host, ['chmod', '600', this.draft]);
  }

  private async publish(path: string): Promise<void> {
    await outputOf(this.host, ['sync', this.draft]);
    await outputOf(this.host, ['mv', '-f', this.draft, path], { repeatable: false });
  }

  protected async remove(...paths: string[]): Promise<void> {
    await outputOf(this.host, ['rm', '-f', ...paths]);
  }
}

/**
 * config.yaml, as kube-hetzner writes it. Terraform's state does not see a rollback, and still records the new file. So
 * the node keeps a note of the rollback until a new file has been verified.
 */
export class ModuleFile extends GuardedFile {
  private readonly note = `${this.path}.k3s-rescale-rolled-back`;

  wasRolledBack(): Promise<boolean> {
    return succeeds(this.host, ['test', '-e', this.note]);
  }

  override async restore(): Promise<void> {
    if (!(await this.isGuarded())) return;
    const input = 'k3s-rescale put the old file back. "k3s-rescale kubelet apply" runs the config writer again.\n';
    await outputOf(this.host, ['tee', this.note], { input });
    await outputOf(this.host, ['sync', this.note]);
    await super.restore();
  }

  override async accept(): Promise<void> {
    await this.remove(this.note);
    await super.accept();
  }
}

export function dropInPath({ configFile }: K3sSetup): string {
  return `${configFile}.d/${DROP_IN_NAME}`;
}

/** The kubelet's own configuration files, which k3s's arguments are laid over. */
export async function readFoundation(
  host: RemoteHost,
  setup: K3sSetup,
  defaultsAreFlags: boolean,
): Promise<Foundation> {
  const directory = `${setup.dataDir}/agent/etc/kubelet.conf.d`;
  const named = kubeletFlag(setup.config, 'config');
  const listed = async (): Promise<string[]> => {
    const paths = await Promise.all([entriesIn(host, directory), entriesIn(host, `${directory}/20-cli-config-dir`)]);
    return paths.flat().filter((path) => path.endsWith('.conf') && !path.endsWith('/00-k3s-defaults.conf'));
  };
  const paths = defaultsAreFlags ? [named ?? []].flat() : (await listed()).sort();
  const kubeletFiles = await Promise.all(
    paths.map(async (path) => ({ path, options: parseConfig(host, path, (await readIfPresent(host, path)) ?? '') })),
  );
  return { defaultsAreFlags, kubeletFiles };
}
