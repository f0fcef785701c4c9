import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import ssh2, { type ParsedKey, type ServerChannel } from 'ssh2';
import { expect, onTestFinished, vi } from 'vitest';
import { SshPool, type PoolOptions } from '../../clients/ssh/pool.js';
import { generateKeyPair } from '../../lab/guest/ssh/keys.js';
import type { SshSettings } from '../../model/settings/ssh-settings.js';
import { scratchDirectory } from './command.js';

/** An empty home directory for the current test. */
export function useHome() {
  const home = scratchDirectory();
  vi.stubEnv('HOME', home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const path = (name: string) => join(home, '.ssh', name);
  const write = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content, { mode: 0o600 });
    return path(name);
  };
  return { path, write };
}

/** A machine with no `ssh` program, for the current test. */
export function withoutSshProgram(): void {
  vi.stubEnv('PATH', scratchDirectory());
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A ProxyCommand that leads to a port of this machine. Node serves, since not every machine has nc. */
export function relayCommand(port: number | '%p' = '%p'): string {
  const script =
    'process.stdin.pipe(net.connect(+process.argv[1], "127.0.0.1")).on("error", (e) => console.error(e.message)).on("close", () => process.exit()).pipe(process.stdout)';
  return `${process.execPath} -e '${script}' ${port}`;
}

/** The processes whose command line holds this text. */
export function processesWith(text: string): string[] {
  return execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(text));
}

export const errorOf = (promise: Promise<unknown>) =>
  promise.then(
    () => expect.unreachable(),
    (error: Error) => error,
  );

export function openPool(settings: SshSettings, options: PoolOptions = {}) {
  const notices: string[] = [];
  const pool = new SshPool(settings, { onNotice: (text) => notices.push(text), ...options });
  onTestFinished(() => pool.close());
  return { pool, notices };
}

export function reply(channel: ServerChannel, stdout: string | Buffer, code = 0, stderr = ''): void {
  channel.stderr.write(stderr);
  channel.write(stdout, () => {
    channel.exit(code);
    channel.end();
  });
}

/** An SSH server in this process. It echoes each command line unless `onExec` is replaced. */
export async function startSshServer(authorizedKey: string) {
  const hostKey = generateKeyPair();
  const authorized = ssh2.utils.parseKey(authorizedKey) as ParsedKey;
  const sockets = new Set<Socket>();
  const state = {
    port: 0,
    hostKey: hostKey.publicKey,
    logins: 0,
    /** Without it, any user may log in. */
    onlyUser: undefined as string | undefined,
    commands: [] as string[],
    /** Local ports, by the port that the client asks for. */
    ports: new Map<number, number>(),
    onExec: (line: string, channel: ServerChannel) => reply(channel, line),
    dropAll: () => sockets.forEach((socket) => socket.destroy()),
  };
  const ssh = new ssh2.Server({ hostKeys: [hostKey.privateKey] }, (client) => {
    client.on('error', () => {});
    client.on('authentication', (attempt) => {
      const isWelcome = attempt.username === (state.onlyUser ?? attempt.username);
      if (isWelcome && attempt.method === 'publickey' && attempt.key.data.equals(authorized.getPublicSSH()))
        attempt.accept();
      else attempt.reject(['publickey']);
    });
    client.on('ready', () => state.logins++);
    client.on('session', (accept) =>
      accept().on('exec', (acceptExec, _reject, { command }) => {
        state.commands.push(command);
        state.onExec(command, acceptExec());
      }),
    );
    client.on('tcpip', (accept, reject, { destPort }) => {
      const port = state.ports.get(destPort);
      if (port === undefined) return reject();
      const socket = connect(port, '127.0.0.1', () => socket.pipe(accept()).pipe(socket)).on('error', reject);
      sockets.add(socket);
    });
  });
  state.port = await listen((socket) => {
    sockets.add(socket);
    ssh.injectSocket(socket);
  });
  onTestFinished(state.dropAll);
  return state;
}

/** A loopback listener for the current test. */
export async function listen(onSocket: (socket: Socket) => void): Promise<number> {
  const server = createServer({ noDelay: true }, (socket) => onSocket(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}
