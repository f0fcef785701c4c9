// `k3s etcd-snapshot` reads only the default config file, and knows nothing of the unit's options. The server does not
// supply them either.
import { randomUUID } from 'node:crypto';
import { isOn, textOf } from '../../model/guest/k3s-options.js';
import { MINUTE } from '../../model/util/duration.js';
import { type CommandResult, outputOf, type RemoteHost } from '../ssh/remote-host.js';
import { runK3s } from './k3s-command.js';
import { DEFAULT_CONFIG_FILE, DEFAULT_DATA_DIR, type K3sSetup, readK3sSetupAndSecrets } from './k3s-setup.js';

/** k3s's client gives up after two minutes, and five more with S3. */
const LIMIT = 8 * MINUTE;
const DEFAULT_PORT = '6443';

/** `k3s etcd-snapshot` on one server, with the options that the server itself runs with. */
export class SnapshotCommand {
  readonly usesS3: boolean;

  private constructor(
    private readonly host: RemoteHost,
    private readonly setup: K3sSetup,
    private readonly flags: readonly string[],
  ) {
    this.usesS3 = isOn(setup.config['etcd-s3']);
  }

  static async on(host: RemoteHost, setup: K3sSetup): Promise<SnapshotCommand> {
    const { dataDir, config } = setup;
    const directory = textOf(config['etcd-snapshot-dir']);
    return new SnapshotCommand(host, setup, [
      ...(dataDir === DEFAULT_DATA_DIR ? [] : ['--data-dir', dataDir]),
      ...(directory === undefined ? [] : [`--etcd-snapshot-dir=${directory}`]),
      // Otherwise the command would write all its output to k3s's log file.
      ...(textOf(config.log) === undefined ? [] : ['--log=']),
      ...(await ownServer(host, setup)),
    ]);
  }

  /** This server's own snapshots, as JSON. */
  list(): Promise<CommandResult> {
    return this.withoutS3(['ls', '-o', 'json'], true);
  }

  saveLocally(name: string): Promise<CommandResult> {
    return this.withoutS3(['save', '--name', name], false);
  }

  async saveAndUpload(name: string): Promise<CommandResult> {
    const { host, setup } = this;
    const args = ['save', '--name', name];
    const isInFiles = (key: string): boolean =>
      !(key in setup.flags) && setup.files.some(({ options }) => key in options);
    if (Object.keys(setup.config).filter(isAboutS3).every(isInFiles)) return this.run(args, setup.configFile, false);

    // The unit's options include keys, which no argument list may show. /run is in memory.
    const { secrets } = await readK3sSetupAndSecrets(host);
    const options = Object.entries({ ...setup.config, ...Object.fromEntries(secrets) }).filter(
      ([key]) => isAboutS3(key) || key === 'etcd-snapshot-compress',
    );
    const directory = `/run/k3s-rescale-${randomUUID()}`;
    try {
      await outputOf(host, ['mkdir', '-p', '-m', '700', directory]);
      await outputOf(host, ['tee', `${directory}/s3.yaml`], { input: JSON.stringify(Object.fromEntries(options)) });
      return await this.run(args, `${directory}/s3.yaml`, false);
    } finally {
      await host.run(['rm', '-rf', directory], { repeatable: true }).catch(() => undefined);
    }
  }

  /** The flag is spelled as in the config file, because k3s refuses two spellings of one flag. */
  private withoutS3(args: readonly string[], repeatable: boolean): Promise<CommandResult> {
    const { config, configFile } = this.setup;
    return this.run([...args, ...('etcd-s3' in config ? ['--etcd-s3=false'] : [])], configFile, repeatable);
  }

  private run(args: readonly string[], configFile: string, repeatable: boolean): Promise<CommandResult> {
    const config = configFile === DEFAULT_CONFIG_FILE ? [] : ['--config', configFile];
    const options = { repeatable, timeoutMs: LIMIT };
    return runK3s(this.host, this.setup, ['etcd-snapshot', ...args, ...config, ...this.flags], options);
  }
}

function isAboutS3(key: string): boolean {
  return key.startsWith('etcd-s3');
}

/**
 * The releases of April to June 2024 call the option `--server`, and so take the config's `server:` for it and save on
 * that node. Earlier ones ask no server, and have neither name.
 */
async function ownServer(host: RemoteHost, setup: K3sSetup): Promise<string[]> {
  const { config } = setup;
  const port = textOf(config['supervisor-port']) ?? textOf(config['https-listen-port']) ?? DEFAULT_PORT;
  if (port === DEFAULT_PORT && textOf(config.server) === undefined) return [];
  const { stdout } = await runK3s(host, setup, ['etcd-snapshot', 'save', '--help'], { repeatable: true });
  const flag = /^\s*(--(?:etcd-)?server) /m.exec(stdout)?.[1];
  return flag === undefined ? [] : [`${flag}=https://127.0.0.1:${port}`];
}
