import { existsSync } from 'node:fs';
import { ClusterFile } from './cluster-file.js';
import { findSynthApp, stackDirectory, type SynthApp, synthesise } from './synth.js';
import { Terraform, type TerraformOptions } from '../terraform/terraform.js';
import { lockedProviderVersion, programFor } from '../terraform/working-directory.js';
import { Failure, UsageError } from '../../model/util/errors.js';
import type { ParsedLog } from '../../model/run/log.js';
import type { Settings } from '../../model/settings/settings.js';
import type { Checkout } from './port.js';
import { readRecentRuns } from './run-logs.js';
import { SnapshotDirectory } from './snapshot-directory.js';

type OnCommand = (argv: readonly string[]) => void;
type Surroundings = Pick<TerraformOptions, 'env' | 'onNotice' | 'isReadOnly'>;

/** Older providers read a server's location from a field that Hetzner's API no longer sends. */
const OLDEST_PROVIDER_MINOR = 58;

export class Project implements Checkout {
  readonly snapshots: SnapshotDirectory;
  private ready: Terraform | undefined;

  private constructor(
    readonly directory: string,
    public clusterFile: ClusterFile | undefined,
    private readonly app: SynthApp | undefined,
    private readonly settings: Settings['terraform'],
    private readonly onCommand: OnCommand,
    private readonly surroundings: Surroundings,
  ) {
    this.snapshots = new SnapshotDirectory(directory);
  }

  static async open(
    directory: string,
    settings: Settings['terraform'],
    onCommand: OnCommand,
    surroundings: Surroundings = {},
  ): Promise<Project> {
    const clusterFile = await ClusterFile.open(directory);
    const app = findSynthApp(directory, settings.synth, clusterFile !== undefined);
    return new Project(directory, clusterFile, app, settings, onCommand, surroundings);
  }

  async terraform(): Promise<Terraform> {
    if (this.ready) return this.ready;
    const { app, settings, onCommand } = this;
    await this.synth();
    const directory = settings.dir ?? (app ? stackDirectory(app) : this.directory);
    if (!existsSync(directory))
      throw new UsageError(`${directory} does not exist. Check terraform.dir in rescale.yaml.`);
    requireUsableProvider(directory);
    const program = settings.binary ?? programFor(directory);
    const terraform = new Terraform({ ...settings, ...this.surroundings, program, directory, onCommand });
    try {
      if (app) await terraform.init();
    } finally {
      terraform.removePlanFiles();
    }
    return (this.ready = terraform);
  }

  recentRuns(): ParsedLog[] {
    return readRecentRuns(this.directory);
  }

  async edit(text: string): Promise<void> {
    await this.clusterFile?.save(text);
    await this.synth();
  }

  async reload(): Promise<void> {
    this.ready?.removePlanFiles();
    this.ready = undefined;
    this.clusterFile = await ClusterFile.open(this.directory);
  }

  close(): void {
    this.ready?.removePlanFiles();
    this.snapshots.removeScratch();
  }

  private async synth(): Promise<void> {
    const { app, settings, onCommand } = this;
    if (app) await synthesise(app, { ...settings, terraform: settings.binary, onCommand });
  }
}

export function requireUsableProvider(directory: string): void {
  const version = lockedProviderVersion(directory);
  const [major, minor = 0] = version?.split('.').map(Number) ?? [];
  if (major !== 1 || minor >= OLDEST_PROVIDER_MINOR) return;
  throw new Failure(
    `The lock file in ${directory} pins the hcloud provider at ${String(version)}, which is too old for today's Hetzner API: ` +
      'it may crash, or plan to replace every server. Nothing was changed.\n' +
      `Move to 1.${OLDEST_PROVIDER_MINOR}.0 or later in a change of its own (with kube-hetzner before 2.19, stay below 1.67), and check that the plan is empty.`,
  );
}
