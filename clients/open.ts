import type { Settings } from '../model/settings/settings.js';
import type { Clients } from './clients.js';
import { guestOn } from './guest/ssh-guest.js';
import { Hetzner } from './hetzner/hetzner.js';
import { ClusterClient } from './kubernetes/cluster-client.js';
import { Project } from './project/project.js';
import { SshPool } from './ssh/pool.js';
import { systemClock } from './workstation/clock.js';
import { thisMachine } from './workstation/this-machine.js';

export interface ClientOptions {
  readonly directory: string;
  /** With absolute paths. */
  readonly settings: Settings;
  /** False to go by Hetzner's and Kubernetes's evidence alone. */
  readonly useSsh: boolean;
  /** For a command that reports a missing token among its results. Reading `hetzner` then throws instead. */
  readonly tokenOptional?: boolean;
  readonly askPassphrase?: (file: string) => Promise<string>;
  readonly onCommand: (argv: readonly string[]) => void;
  readonly onNotice: (message: string) => void;
}

/** Opens the real clients, which reaches nothing yet, and leaves no connection or plan file behind. */
export async function withClients<T>(options: ClientOptions, work: (clients: Clients) => Promise<T>): Promise<T> {
  const { directory, settings, askPassphrase, onCommand, onNotice } = options;
  const project = await Project.open(directory, settings.terraform, onCommand);
  const openHetzner = (): Hetzner => new Hetzner({ onCommand, retryMs: settings.timeouts.poll / 2 });
  let hetzner = options.tokenOptional ? undefined : openHetzner();
  const kubernetes = new ClusterClient({ ...settings.kubernetes, onCommand });
  const onSshCommand = (node: string, argv: readonly string[]): void => onCommand(['ssh', node, ...argv]);
  const ssh = options.useSsh
    ? new SshPool(settings.ssh, { askPassphrase, onNotice, onCommand: onSshCommand })
    : undefined;
  try {
    return await work({
      project,
      kubernetes,
      guests: ssh && { of: (server) => guestOn(ssh.host(server)) },
      workstation: thisMachine(onCommand),
      clock: systemClock,
      get hetzner() {
        return (hetzner ??= openHetzner());
      },
    });
  } finally {
    ssh?.close();
    project.close();
    await kubernetes.close();
  }
}
