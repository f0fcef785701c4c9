import type { Settings } from '../model/settings/settings.js';
import type { Clients } from './clients.js';
import { guestOn } from './guest/ssh-guest.js';
import { Hetzner } from './hetzner/hetzner.js';
import { type Credentials, findCredentials, providerEnvironment, tokenNotice } from './hetzner/token.js';
import { ClusterClient } from './kubernetes/cluster-client.js';
import { Project } from './project/project.js';
import { PrometheusClient } from './prometheus/prometheus.js';
import { SshPool } from './ssh/pool.js';
import { systemClock } from './workstation/clock.js';
import { thisMachine } from './workstation/this-machine.js';

export interface ClientOptions {
  readonly directory: string;
  /** With absolute paths. */
  readonly settings: Settings;
  /** If false, the nodes are checked only through Hetzner and Kubernetes. */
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
  const { credentials, problem } = lookForToken();
  const env = credentials && providerEnvironment(credentials);
  const transport = { onCommand, retryMs: settings.timeouts.poll / 2 };
  // This is only for a token that the provider has of its own. The preflight checks ours.
  const isReadOnly = async (token: string): Promise<boolean> =>
    credentials !== undefined &&
    token !== credentials.token &&
    new Hetzner({ ...transport, credentials: { ...credentials, token } }).tokenIsReadOnly();
  const project = await Project.open(directory, settings.terraform, onCommand, { env, onNotice, isReadOnly });
  const openHetzner = (): Hetzner => {
    if (!credentials) throw problem;
    return new Hetzner({ ...transport, credentials });
  };
  let hetzner = options.tokenOptional ? undefined : openHetzner();
  const notice = credentials && tokenNotice(credentials);
  if (notice) onNotice(notice);
  const kubernetes = new ClusterClient({ ...settings.kubernetes, onCommand });
  const onSshCommand = (node: string, argv: readonly string[]): void => onCommand(['ssh', node, ...argv]);
  const ssh = options.useSsh
    ? new SshPool(settings.ssh, { askPassphrase, onNotice, onCommand: onSshCommand })
    : undefined;
  try {
    return await work({
      project,
      kubernetes,
      prometheus: new PrometheusClient(kubernetes, onCommand),
      guests: ssh && { of: (server) => guestOn(ssh.host(server)), expectNew: (server) => ssh.expectNew(server) },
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

function lookForToken(): { credentials?: Credentials; problem?: unknown } {
  try {
    return { credentials: findCredentials() };
  } catch (problem) {
    return { problem };
  }
}
