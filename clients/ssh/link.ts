import type { Duplex } from 'node:stream';
import { formatDuration } from '../../model/util/duration.js';
import { Failure, messageOf, Unreachable } from '../../model/util/errors.js';
import type { Login } from './entrance.js';
import { describeHop } from './hop.js';
import { ConnectionLost, ForwardingRefused } from './remote-host.js';

/** RFC 4254's reasons for not opening a channel. */
const PROHIBITED = 1;
const CONNECT_FAILED = 2;

/** The connection to one machine: made when first needed, shared, and made again once it is lost. */
export class Link {
  private current: { connection: Promise<Login>; ending: AbortController } | undefined;
  private closed = false;

  constructor(
    private readonly label: string,
    private readonly open: (signal: AbortSignal) => Promise<Login>,
    private readonly connectTimeoutMs: number,
  ) {}

  connection(): Promise<Login> {
    if (this.closed) return Promise.reject(new Failure(`The SSH connection to ${this.label} has been closed.`));
    if (!this.current || this.current.ending.signal.aborted) {
      const ending = new AbortController();
      const end = (): void => ending.abort();
      const connection = this.open(ending.signal);
      connection.then(({ lost }) => (lost.aborted ? end() : lost.addEventListener('abort', end)), end);
      this.current = { connection, ending };
    }
    return this.current.connection;
  }

  /** A TCP connection made from that machine. */
  async dial(host: string, port: number): Promise<Duplex> {
    const { client, hop } = await this.connection();
    const { connectTimeoutMs } = this;
    const from = describeHop(hop);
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
}

function dialFailure(error: unknown, from: string, to: string): Failure {
  const { reason } = error as { reason?: unknown };
  if (reason === PROHIBITED) {
    return new ForwardingRefused(`${from} does not forward connections to ${to}. Its sshd needs AllowTcpForwarding.`);
  }
  const message = `${from} cannot reach ${to}: ${messageOf(error).replace('(SSH) Channel open failure: ', '') || 'the connection failed'}.`;
  return reason === CONNECT_FAILED ? new Unreachable(message) : new ConnectionLost(message, false);
}
