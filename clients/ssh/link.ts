import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Client } from 'ssh2';
import { formatDuration } from '../../model/util/duration.js';
import { Failure, messageOf, Unreachable } from '../../model/util/errors.js';
import type { Hop } from './hops.js';
import type { Keyring } from './keyring.js';
import type { KnownHosts } from './known-hosts.js';
import { describeHop, LockedKeyWanted, logIn } from './login.js';
import { ConnectionLost, ForwardingRefused } from './remote-host.js';

export interface LinkServices {
  readonly keyring: Keyring;
  readonly knownHosts: KnownHosts;
  readonly connectTimeoutMs: number;
}

export interface Connection {
  readonly client: Client;
  /** Aborted when the connection has ended, for whatever reason. */
  readonly lost: AbortSignal;
  drop(): void;
}

/** RFC 4254's reasons for not opening a channel. */
const PROHIBITED = 1;
const CONNECT_FAILED = 2;

/** The connection to one machine: made when first needed, shared, and made again once it is lost. */
export class Link {
  private current: { connection: Promise<Connection>; ending: AbortController } | undefined;
  private closed = false;

  constructor(
    readonly hop: Hop,
    private readonly via: Link | undefined,
    private readonly services: LinkServices,
  ) {}

  connection(): Promise<Connection> {
    if (this.closed) return Promise.reject(new Failure(`The SSH connection to ${this.hop.label} has been closed.`));
    if (!this.current || this.current.ending.signal.aborted) {
      const ending = new AbortController();
      const connection = this.open(ending);
      connection.catch(() => ending.abort());
      this.current = { connection, ending };
    }
    return this.current.connection;
  }

  /** A TCP connection made from that machine. */
  async dial(host: string, port: number): Promise<Duplex> {
    const { client } = await this.connection();
    const { connectTimeoutMs } = this.services;
    const from = describeHop(this.hop);
    return new Promise((resolve, reject) => {
      let late = false;
      const timer = setTimeout(() => {
        late = true;
        reject(
          new Unreachable(`${from} got no answer from ${host} port ${port} in ${formatDuration(connectTimeoutMs)}.`),
        );
      }, connectTimeoutMs);
      const refuse = (error: unknown): void => {
        clearTimeout(timer);
        reject(dialFailure(error, from, `${host} port ${port}`));
      };
      try {
        client.forwardOut('127.0.0.1', 0, host, port, (error, channel) => {
          if (error) {
            refuse(error);
            return;
          }
          clearTimeout(timer);
          if (late) channel.destroy();
          else resolve(channel);
        });
      } catch (error) {
        refuse(error);
      }
    });
  }

  disconnect(): void {
    this.current?.ending.abort();
  }

  close(): void {
    this.closed = true;
    this.disconnect();
  }

  private async open(ending: AbortController): Promise<Connection> {
    const { hop } = this;
    const { keyring, knownHosts, connectTimeoutMs } = this.services;
    const identities = await keyring.identitiesFor(hop);
    const socket = await (this.via ? this.via.dial(hop.host, hop.port) : this.dialDirectly(ending.signal));
    const hangUp = (): void => void socket.destroy();
    if (ending.signal.aborted) {
      hangUp();
      throw new ConnectionLost(`The SSH connection to ${hop.label} was given up.`, false);
    }
    ending.signal.addEventListener('abort', hangUp);
    try {
      const client = await logIn({ hop, socket, identities, knownHosts, timeoutMs: connectTimeoutMs });
      const drop = (): void => ending.abort();
      client.on('error', drop).on('end', drop).on('close', drop);
      return { client, lost: ending.signal, drop };
    } catch (error) {
      if (!(error instanceof LockedKeyWanted)) throw error;
      await keyring.unlock(error.file);
      return this.open(ending);
    }
  }

  private dialDirectly(signal: AbortSignal): Promise<Duplex> {
    const { host, port } = this.hop;
    const limit = this.services.connectTimeoutMs;
    return new Promise((resolve, reject) => {
      const socket = connect({ host, port, noDelay: true, timeout: limit, signal });
      socket.on('timeout', () => socket.destroy(new Error(`no answer in ${formatDuration(limit)}`)));
      socket.on('error', (error: NodeJS.ErrnoException) => {
        const message = `Cannot reach ${describeHop(this.hop)} on SSH: ${error.message || error.code}.`;
        const dropped = error.code === 'ECONNRESET' || signal.aborted;
        reject(dropped ? new ConnectionLost(message, false) : new Unreachable(message));
      });
      socket.on('connect', () => resolve(socket.setTimeout(0)));
    });
  }
}

function dialFailure(error: unknown, from: string, to: string): Failure {
  const { reason } = error as { reason?: unknown };
  if (reason === PROHIBITED) {
    return new ForwardingRefused(`${from} does not forward connections to ${to}. Its sshd needs AllowTcpForwarding.`);
  }
  const message = `${from} cannot reach ${to}: ${messageOf(error).replace('(SSH) Channel open failure: ', '') || 'the connection failed'}.`;
  return reason === CONNECT_FAILED ? new Unreachable(message) : new ConnectionLost(message, false);
}
