import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { onTestFinished, vi, type TestContext } from 'vitest';
import { scratchDirectory } from './command.js';
import { requireHost, skipHostTest } from './host.js';

const env = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' };

export function system(program: string, args: string[], input?: string): string {
  return execFileSync(program, args, { env, input, encoding: 'utf8', stdio: 'pipe' }).trim();
}

export function requireOpenSsh(context: TestContext, more: string[] = []): void {
  requireHost(context, ['ssh', 'sshd', 'ssh-keygen', 'ssh-agent', 'sudo', 'unshare', ...more]);
  if (spawnSync('unshare', ['--mount', '--pid', '--fork', 'true'], { env }).status !== 0) {
    skipHostTest(context, 'needs private mount and process namespaces');
  }
}

/** Returns the path of the private half. */
export function keygen(file: string, ...options: string[]): string {
  mkdirSync(dirname(file), { recursive: true });
  system('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-a', '1', ...options, '-f', file]);
  return file;
}

/** Writes KEY-cert.pub. */
export function certify(authority: string, key: string, ...options: string[]): void {
  system('ssh-keygen', ['-q', '-s', authority, '-I', 'test', ...options, `${key}.pub`]);
}

/** Starts an ssh-agent that holds these keys, and makes it the user's. */
export async function startAgent(keys: string[]): Promise<void> {
  const socket = join(scratchDirectory(), 'agent');
  const agent = spawn('ssh-agent', ['-D', '-a', socket], { env });
  onTestFinished(() => void agent.kill());
  await once(agent.stdout, 'data');
  execFileSync('ssh-add', ['-q', ...keys], { env: { ...env, SSH_AUTH_SOCK: socket } });
  vi.stubEnv('SSH_AUTH_SOCK', socket);
}

export interface MachineOptions {
  /** Private halves; their `.pub` files are authorized for every user. */
  keys: string[];
  address?: string;
  /** Lines for sshd_config. */
  config?: string[];
  /** The private half of an authority that vouches for the machine, and whose user certificates it takes. */
  authority?: string;
  /** Block devices by mount point, `/` first. Without them the root is a directory. */
  mounts?: Record<string, string>;
  /** The only block devices that the machine can open. */
  devices?: string[];
}

// The machine has the host's programs, read-only, and nothing else of it. Its mounts and processes end with its sshd.
const BOOT = `
cd "$1/root"
mkdir -p usr dev proc sys run tmp home root var/lib/kubelet etc/alternatives
cp -a ../etc .
for name in bin sbin lib lib64; do ln -sfn usr/$name $name; done
ln -sfn /proc/self/mounts etc/mtab
mount -o bind,ro /usr usr
mount -o bind,ro /etc/alternatives etc/alternatives
mount -t proc proc proc
mount -o bind,ro /sys sys
mount -t tmpfs -o mode=755 run run
mount -t tmpfs -o mode=755 dev dev
shift
cp -a /dev/null /dev/zero /dev/urandom "$@" dev
mkdir run/sshd
exec chroot . /usr/sbin/sshd -D -e
`;

/** A real sshd in a root of its own, with the users root, admin (who may use sudo) and visitor (who may not). */
export async function startMachine(options: MachineOptions) {
  const directory = scratchDirectory();
  const address = options.address ?? '127.0.0.1';
  const port = await freePort(address);
  const hostKey = (type: string) => join(directory, `etc/ssh/host_${type}`);
  keygen(hostKey('ed25519'));
  keygen(hostKey('ecdsa'), '-t', 'ecdsa');
  if (options.authority) certify(options.authority, hostKey('ed25519'), '-h', '-n', address);
  for (const [name, lines] of Object.entries(etcFiles(options, address, port))) {
    mkdirSync(dirname(join(directory, 'etc', name)), { recursive: true });
    writeFileSync(join(directory, 'etc', name), `${lines.join('\n')}\n`, { mode: 0o644 });
  }
  mkdirSync(join(directory, 'root'), { mode: 0o755 });
  const mounts = Object.entries(options.mounts ?? {}).map(
    ([target, source]) => `mkdir -p "$1/root${target}"; mount ${source} "$1/root${target}"`,
  );
  const script = [options.mounts ? '' : 'mount -t tmpfs -o mode=755 root "$1/root"', ...mounts, BOOT].join('\n');

  let log = '';
  let powerOff = async () => {};
  async function boot(): Promise<void> {
    const namespaces = ['--mount', '--propagation', 'private', '--pid', '--fork', '--kill-child'];
    const child = spawn('unshare', [...namespaces, 'sh', '-ec', script, 'sh', directory, ...(options.devices ?? [])], {
      env,
    });
    const closed = once(child, 'close');
    powerOff = async () => {
      child.kill('SIGKILL');
      await closed;
    };
    await new Promise<void>((resolve, reject) => {
      child.stderr.setEncoding('utf8').on('data', (text) => {
        log += text;
        if (text.includes('Server listening')) resolve();
      });
      closed.then(() => reject(new Error(`sshd ended:\n${log}`)), reject);
    });
  }
  onTestFinished(() => powerOff());
  await boot();
  return {
    port,
    boot,
    powerOff: () => powerOff(),
    log: () => log,
    hostKey: (type: string) => readFileSync(`${hostKey(type)}.pub`, 'utf8').trim(),
  };
}

function etcFiles(
  { keys, authority, config = [] }: MachineOptions,
  address: string,
  port: number,
): Record<string, string[]> {
  const users = { root: 0, sshd: 100, admin: 1000, visitor: 1001 };
  return {
    passwd: Object.entries(users).map(([name, id]) => `${name}:*:${id}:${id}::/:/bin/bash`),
    group: Object.entries(users).map(([name, id]) => `${name}:x:${id}:`),
    hosts: ['127.0.0.1 localhost'],
    'nsswitch.conf': ['passwd: files', 'group: files', 'hosts: files'],
    sudoers: [
      'Defaults !fqdn, secure_path=/usr/sbin:/usr/bin',
      'admin ALL=(ALL) NOPASSWD: ALL',
      'visitor ALL=(ALL) ALL',
    ],
    'pam.d/sudo': ['auth required pam_unix.so', 'account required pam_permit.so', 'session required pam_permit.so'],
    'ssh/authorized_keys': keys.map((key) => readFileSync(`${key}.pub`, 'utf8').trim()),
    'ssh/authority': authority ? [readFileSync(`${authority}.pub`, 'utf8')] : [],
    'ssh/sshd_config': [
      ...config,
      ...(authority ? ['TrustedUserCAKeys /etc/ssh/authority', 'HostCertificate /etc/ssh/host_ed25519-cert.pub'] : []),
      `ListenAddress [${address}]:${port}`,
      'HostKey /etc/ssh/host_ed25519',
      'HostKey /etc/ssh/host_ecdsa',
      'AuthorizedKeysFile /etc/ssh/authorized_keys',
      'AuthenticationMethods publickey',
      'LogLevel VERBOSE',
    ],
  };
}

async function freePort(address: string): Promise<number> {
  const server = createServer().listen(0, address);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
