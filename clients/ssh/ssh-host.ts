import { once } from 'node:events';
import { open, rm } from 'node:fs/promises';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { Writable, type Duplex } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE } from '../../model/util/duration.js';
import { Failure, messageOf, Unreachable } from '../../model/util/errors.js';
import { execute, type Execution } from './execute.js';
import type { Link } from './link.js';
import {
  commandFailure,
  ConnectionLost,
  shellLine,
  type CommandResult,
  type RemoteHost,
  type Route,
  type RunOptions,
  type Tunnel,
} from './remote-host.js';

const RETRY_DELAYS_MS = [0, 100, 250, 500, 1000, 2000];

/** sshd allows ten sessions on a connection by default, and frees one a moment after it has ended. */
const MAX_SESSIONS = 6;

const SUDO_REFUSED =
  /^sudo: (a password is required|a terminal is required|interactive authentication|sorry)|is not in the sudoers file|is not allowed to (execute|run sudo)|sudo: (command )?not found/im;

export class SshHost implements RemoteHost {
  private readonly tunnels = new Set<Tunnel>();
  private readonly waiting: (() => void)[] = [];
  private sessions = 0;

  constructor(
    readonly name: string,
    readonly route: Route,
    private readonly link: Link,
    private readonly onCommand: ((node: string, argv: readonly string[]) => void) | undefined,
  ) {}

  run(
    argv: readonly string[],
    { input, timeoutMs = MINUTE, repeatable = false }: RunOptions = {},
  ): Promise<CommandResult> {
    this.onCommand?.(this.name, argv);
    return retryDrops(repeatable, () => this.runAsRoot(argv, { input, timeoutMs }));
  }

  async download(path: string, localFile: string): Promise<void> {
    const argv = ['cat', path];
    this.onCommand?.(this.name, argv);
    try {
      const result = await retryDrops(true, async () => {
        // A file that is already there would keep its mode.
        await rm(localFile, { force: true });
        const sink = (await open(localFile, 'wx', 0o600)).createWriteStream();
        try {
          return await this.runAsRoot(argv, { sink, timeoutMs: MINUTE });
        } finally {
          await finished(sink.end());
        }
      });
      if (result.code !== 0) throw commandFailure(this, argv, result);
    } catch (error) {
      await rm(localFile, { force: true });
      if (error instanceof Failure) throw error;
      throw new Failure(`Cannot copy ${path} from ${this.name} to ${localFile}: ${messageOf(error)}`);
    }
  }

  async upload(localFile: string, path: string): Promise<void> {
    const argv = ['tee', path];
    this.onCommand?.(this.name, argv);
    const result = await retryDrops(true, async () => {
      const input = (await open(localFile)).createReadStream();
      const sink = new Writable({ write: (_chunk, _encoding, discarded) => discarded() });
      try {
        return await this.runAsRoot(argv, { input, sink, timeoutMs: MINUTE });
      } finally {
        input.destroy();
      }
    });
    if (result.code !== 0) throw commandFailure(this, argv, result);
  }

  async forward(remotePort: number): Promise<Tunnel> {
    const dial = (): Promise<Duplex> => retryDrops(true, () => this.link.dial('127.0.0.1', remotePort));
    // A trial shows whether sshd forwards at all. That nothing listens yet is no reason to refuse.
    await retryDrops(true, () => this.link.connection());
    try {
      (await dial()).destroy();
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
    }
    const sockets = new Set<Socket>();
    const server = createServer({ noDelay: true }, (socket) => {
      sockets.add(socket);
      socket.on('close', () => sockets.delete(socket)).on('error', () => socket.destroy());
      dial().then(
        (channel) => splice(socket, channel),
        () => socket.destroy(),
      );
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const tunnel: Tunnel = {
      port: (server.address() as AddressInfo).port,
      close: () => {
        this.tunnels.delete(tunnel);
        server.close();
        for (const socket of sockets) socket.destroy();
      },
    };
    this.tunnels.add(tunnel);
    return tunnel;
  }

  disconnect(): void {
    this.link.disconnect();
  }

  close(): void {
    for (const tunnel of this.tunnels) tunnel.close();
    this.link.close();
  }

  private async runAsRoot(argv: readonly string[], how: Omit<Execution, 'node' | 'line'>): Promise<CommandResult> {
    const { user, result } = await this.inSession(async () => {
      const login = await this.link.connection();
      const line = shellLine(login.hop.user === 'root' ? argv : ['sudo', '-n', ...argv]);
      return { user: login.hop.user, result: await execute(login, { node: this.name, line, ...how }) };
    });
    if (user === 'root' || result.code === 0) return result;
    if (SUDO_REFUSED.test(result.stderr)) {
      throw new Failure(
        `${user} cannot use sudo without a password on ${this.name}: ${result.stderr.trim()}\n` +
          `Log in as root (ssh.user), or add "${user} ALL=(ALL) NOPASSWD: ALL" to its sudoers.`,
      );
    }
    // sudo exits with 1 for a missing program, where a shell says 127.
    return /^sudo: .*: command not found$/m.test(result.stderr) ? { ...result, code: 127 } : result;
  }

  private async inSession<T>(work: () => Promise<T>): Promise<T> {
    if (this.sessions < MAX_SESSIONS) this.sessions++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.sessions--;
    }
  }
}

/** Only drops are retried. A host that is off or silent is reported at once, so that the caller's own limit holds. */
async function retryDrops<T>(repeatable: boolean, attempt: () => Promise<T>): Promise<T> {
  for (const delay of RETRY_DELAYS_MS) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof ConnectionLost) || (error.commandMayHaveRun && !repeatable)) throw error;
      await sleep(delay);
    }
  }
  return attempt();
}

function splice(socket: Socket, channel: Duplex): void {
  channel.on('error', () => socket.destroy()).on('close', () => socket.end());
  if (socket.destroyed) channel.destroy();
  else
    socket
      .on('close', () => channel.destroy())
      .pipe(channel)
      .pipe(socket);
}
