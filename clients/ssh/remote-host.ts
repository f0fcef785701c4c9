import { Failure, Unreachable } from '../../model/util/errors.js';

/** A server as Hetzner or Terraform's state describes it. */
export interface ServerAddresses {
  readonly name: string;
  readonly ipv4?: string | undefined;
  /** An address, or the /64 that Hetzner gives the server. */
  readonly ipv6?: string | undefined;
  readonly privateIp?: string | undefined;
}

export interface RunOptions {
  readonly input?: string | Uint8Array;
  /** One minute by default. */
  readonly timeoutMs?: number;
  /** Running it twice does no harm, so it is sent again if the connection drops under it. */
  readonly repeatable?: boolean;
}

export interface CommandResult {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Endpoint {
  readonly user: string;
  readonly host: string;
  readonly port: number;
}

export interface Route extends Endpoint {
  /** Nearest first; empty for a direct connection. */
  readonly jumpHosts: readonly Endpoint[];
}

export interface Tunnel {
  /** On this machine's 127.0.0.1. */
  readonly port: number;
  close(): void;
}

/** A node's shell, as root. The connection is made on first use, and again whenever it has been lost. */
export interface RemoteHost {
  readonly name: string;
  /** What the SSH config adds to the settings shows here once the host has answered. */
  readonly route: Route;
  /** Resolves whatever the exit code. Rejects with `Unreachable` when there is none to report. */
  run(argv: readonly string[], options?: RunOptions): Promise<CommandResult>;
  /** Streams a file into one that only this user can read. */
  download(path: string, localFile: string): Promise<void>;
  /** Streams a file to the node. A new file gets the default mode, so put it in a private directory. */
  upload(localFile: string, path: string): Promise<void>;
  /** Leads a local port to one on the node's 127.0.0.1. Rejects with `ForwardingRefused` where sshd forbids it. */
  forward(remotePort: number): Promise<Tunnel>;
  /** Drops the connection, as is wise before a reboot. Tunnels stay open and use the next one. */
  disconnect(): void;
}

/** The connection ended early. */
export class ConnectionLost extends Unreachable {
  constructor(
    message: string,
    readonly commandMayHaveRun: boolean,
  ) {
    super(message);
  }
}

/** The command outlasted its limit, and may still be running. */
export class CommandTimedOut extends Unreachable {}

/** sshd has `AllowTcpForwarding no`. */
export class ForwardingRefused extends Failure {}

/** The output of a command that must succeed. It is taken to be repeatable unless the options say otherwise. */
export async function outputOf(host: RemoteHost, argv: readonly string[], options?: RunOptions): Promise<string> {
  const result = await host.run(argv, { repeatable: true, ...options });
  if (result.code !== 0) throw commandFailure(host, argv, result);
  return result.stdout;
}

/** Whether a question such as `test -e PATH` is answered yes. */
export async function succeeds(host: RemoteHost, argv: readonly string[]): Promise<boolean> {
  const result = await host.run(argv, { repeatable: true });
  if (result.code > 1) throw commandFailure(host, argv, result);
  return result.code === 0;
}

export function commandFailure(host: RemoteHost, argv: readonly string[], result: CommandResult): Failure {
  const said = result.stderr.trim().split('\n').slice(-5).join('\n');
  return new Failure(`${host.name}: \`${shellLine(argv)}\` exited with ${result.code}${said ? `: ${said}` : '.'}`);
}

/** One line that any login shell splits back into exactly these words. */
export function shellLine(argv: readonly string[]): string {
  return argv
    .map((word, index) => {
      const plain = index === 0 ? /^[\w./-]+$/ : /^[\w./-][\w@+=:,./-]*$/;
      return plain.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
    })
    .join(' ');
}
