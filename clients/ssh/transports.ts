import { setMaxListeners } from 'node:events';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { formatDuration } from '../../model/util/duration.js';
import { Unreachable, UsageError } from '../../model/util/errors.js';
import type { Client, Connection } from './connection.js';
import { describeHop, type Hop } from './hop.js';
import { Keyring } from './keyring.js';
import type { KnownHosts } from './known-hosts.js';
import { LockedKeyWanted, logIn } from './login.js';
import { needsOf } from './needs.js';
import { givenUp, logInByProgram } from './program-login.js';
import { Prompts } from './prompts.js';
import { ConnectionLost } from './remote-host.js';

export type Transport = 'ssh2' | 'program';

export interface TransportOptions {
  /** The path of `ssh`, if this machine has one. */
  readonly program: string | undefined;
  readonly knownHosts: KnownHosts;
  readonly connectTimeoutMs: number;
  readonly askPassphrase: ((file: string) => Promise<string>) | undefined;
  /** Prints a message once per run. */
  readonly notify: (text: string) => void;
  /** Prints a message every time. */
  readonly tell: (text: string) => void;
  /** A TCP connection made from a jump host. */
  readonly dialFrom: (via: Hop, host: string, port: number) => Promise<Duplex>;
}

/** The two ways to log in to a machine: ssh2, and the `ssh` program for what that cannot do. */
export class Transports {
  private readonly keyring: Keyring;
  private readonly prompts: Prompts | undefined;
  private deviceIsFree: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: TransportOptions) {
    this.keyring = new Keyring(options.askPassphrase);
    this.prompts = options.askPassphrase && new Prompts(options.askPassphrase);
  }

  /** In the order to try them. */
  async suitedTo(hop: Hop): Promise<Transport[]> {
    const { program, knownHosts, notify } = this.options;
    const needs = (await needsOf(hop, knownHosts)).program;
    const hasProxy = needs.includes('ProxyCommand');
    if (program !== undefined) {
      if (hasProxy) return ['program'];
      return needs.length > 0 ? ['program', 'ssh2'] : ['ssh2', 'program'];
    }
    if (hasProxy) {
      throw new UsageError(
        `The SSH config reaches ${hop.label} with ProxyCommand, which needs the ssh program, and PATH has none. ` +
          'Install OpenSSH, use ProxyJump there, or set ssh.jumpHost ("none" connects directly).',
      );
    }
    for (const need of needs) notify(`Without the ssh program, which is not in PATH, ${need} has no effect.`);
    return ['ssh2'];
  }

  /** The connection ends when `signal` is aborted, at the latest. */
  async open(hop: Hop, transport: Transport, signal: AbortSignal): Promise<Connection> {
    const { program } = this.options;
    const ending = new AbortController();
    // Each running command listens too.
    setMaxListeners(0, ending.signal);
    const drop = (): void => ending.abort();
    signal.addEventListener('abort', drop, { signal: ending.signal });
    if (signal.aborted) drop();
    try {
      const client = await (transport === 'program' && program !== undefined
        ? this.byProgram(program, hop, ending)
        : this.bySsh2(hop, ending));
      return { client, lost: ending.signal, drop };
    } catch (error) {
      drop();
      throw error;
    }
  }

  private async bySsh2(hop: Hop, ending: AbortController): Promise<Client> {
    const { knownHosts, connectTimeoutMs } = this.options;
    const identities = await this.keyring.identitiesFor(hop);
    const socket = (await this.throughJumpHost(hop, ending.signal)) ?? (await this.dialDirectly(hop, ending.signal));
    try {
      const client = await logIn({ hop, socket, identities, knownHosts, timeoutMs: connectTimeoutMs });
      const drop = (): void => ending.abort();
      return client.on('error', drop).on('end', drop).on('close', drop);
    } catch (error) {
      if (!(error instanceof LockedKeyWanted)) throw error;
      await this.keyring.unlock(error.file);
      return this.bySsh2(hop, ending);
    }
  }

  private async byProgram(program: string, hop: Hop, ending: AbortController): Promise<Client> {
    const { knownHosts, connectTimeoutMs: timeoutMs, tell } = this.options;
    const { prompts } = this;
    const { mayUseDevice } = await needsOf(hop, knownHosts);
    // The jump host may need the device first.
    if (mayUseDevice) (await this.throughJumpHost(hop, ending.signal))?.destroy();
    const login = async (): Promise<Client> => {
      const socket = await this.throughJumpHost(hop, ending.signal);
      return logInByProgram({ program, hop, socket, knownHosts, prompts, timeoutMs, ending, tell });
    };
    if (!mayUseDevice) return login();
    const client = this.deviceIsFree.then(login);
    this.deviceIsFree = client.catch(() => undefined);
    return client;
  }

  private async throughJumpHost(hop: Hop, signal: AbortSignal): Promise<Duplex | undefined> {
    const { via, host, port } = hop;
    const socket = via && (await this.options.dialFrom(via, host, port));
    if (signal.aborted) {
      socket?.destroy();
      throw givenUp(hop);
    }
    if (socket) signal.addEventListener('abort', () => socket.destroy());
    return socket;
  }

  private dialDirectly(hop: Hop, signal: AbortSignal): Promise<Duplex> {
    const { host, port } = hop;
    const limit = this.options.connectTimeoutMs;
    const family = { inet: 4, inet6: 6 }[hop.forProgram.addressfamily ?? ''];
    return new Promise((resolve, reject) => {
      const socket = connect({ host, port, family, noDelay: true, timeout: limit, signal });
      socket.on('timeout', () => socket.destroy(new Error(`no answer in ${formatDuration(limit)}`)));
      socket.on('error', (error: NodeJS.ErrnoException) => {
        const message = `Cannot reach ${describeHop(hop)} on SSH: ${error.message || error.code}.`;
        const dropped = error.code === 'ECONNRESET' || signal.aborted;
        reject(dropped ? new ConnectionLost(message, false) : new Unreachable(message));
      });
      socket.on('connect', () => resolve(socket.setTimeout(0)));
    });
  }
}
