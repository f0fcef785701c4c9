import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import ssh2, { type Client, type ConnectConfig } from 'ssh2';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { Faults } from '../../lab/faults.js';
import { generateKeyPair, startGuest } from '../../lab/guest/guest.js';
import type { HostFacts, K3sRuntime } from '../../lab/guest/k3s-runtime.js';
import { type Hardware, Machine } from '../../lab/machine.js';
import { scratchDirectory } from './command.js';

export const CAX11: Hardware = { serverType: 'cax11', architecture: 'arm', cores: 2, memoryGb: 4, diskGb: 40 };
export const CAX21: Hardware = { serverType: 'cax21', architecture: 'arm', cores: 4, memoryGb: 8, diskGb: 80 };
export const KEY = generateKeyPair();

/** Records what a guest asks of its cluster. */
class FakeRuntime implements K3sRuntime {
  readonly calls: string[] = [];
  readonly starts: HostFacts[] = [];
  readonly ports = new Map<number, number>();
  restored: string | undefined;
  /** Ends k3s from within. */
  exit: ((cause: Error) => void) | undefined;
  /** Starts and snapshots wait for this. */
  gate: Promise<void> = Promise.resolve();

  async start(host: HostFacts, _dataDir: string, exit?: (cause: Error) => void) {
    this.exit = exit;
    this.calls.push('start');
    this.starts.push(host);
    await this.gate;
  }
  async stop() {
    this.calls.push('stop');
  }
  async halt() {
    this.calls.push('halt');
  }
  async saveSnapshot(file: string) {
    this.calls.push('save');
    await this.gate;
    const database = randomBytes(20_480);
    database.writeUInt32LE(0xed0cdaed, 16);
    writeFileSync(file, Buffer.concat([database, createHash('sha256').update(database).digest()]));
  }
  async resetCluster(_dataDir: string, snapshotFile: string | undefined) {
    this.calls.push('reset');
    this.restored = snapshotFile;
  }
  async askAboutNode() {
    return undefined;
  }
  hasImage() {
    return false;
  }
  hostPort(guestPort: number) {
    return this.ports.get(guestPort);
  }
}

export interface GuestSetup {
  role?: 'server' | 'agent';
  os?: 'microos';
  /** Its config.yaml. */
  config?: object;
  userData?: string;
  version?: string;
}

/** A booted cax11 named `node-0`, which lasts as long as the current test. */
export async function bootedGuest({
  role = 'server',
  os,
  config,
  userData,
  version = 'v1.34.3+k3s1',
}: GuestSetup = {}) {
  const content = stringify(config ?? { token: 'secret', ...(role === 'server' && { 'cluster-init': true }) });
  const cloudConfig = {
    write_files: [{ path: '/etc/rancher/k3s/config.yaml', permissions: '0600', content }],
    runcmd: [`curl -sfL https://get.k3s.io | INSTALL_K3S_VERSION=${version} sh -s - ${role}`],
  };
  const machine = new Machine(
    {
      id: 7,
      name: 'node-0',
      location: 'nbg1',
      labels: os ? { 'lab/os': os } : {},
      userData: userData ?? `#cloud-config\n${stringify(cloudConfig)}`,
      sshPublicKeys: [`${KEY.publicKey} comment`],
      publicIp: '203.0.113.7',
    },
    CAX11,
  );
  machine.privateIp = '10.0.0.7';
  const outside = scratchDirectory();
  const directory = join(outside, 'guest');
  const faults = new Faults();
  const runtime = new FakeRuntime();
  machine.powerOn();
  const guest = await startGuest({ machine, directory, faults, runtime });
  onTestFinished(() => guest.close());
  await once(guest, 'booted');

  const connect = (options: ConnectConfig = {}) => connectTo({ port: guest.sshPort, ...options });
  let client: Client | undefined;
  const run = async (command: string, input?: string | Buffer) => exec((client ??= await connect()), command, input);
  /** The output of a command that must succeed. */
  const output = async (command: string, input?: string | Buffer) => {
    const { code, stdout, stderr } = await run(command, input);
    if (code !== 0) throw new Error(`${command} exited with ${code}: ${stderr}`);
    return stdout;
  };
  const shutDown = async () => {
    client = undefined;
    machine.pressPowerButton();
    await once(machine, 'power-off');
  };
  const resize = async (hardware: Hardware) => {
    await shutDown();
    machine.rebuild(hardware);
    machine.powerOn();
    await once(guest, 'booted');
  };
  return { guest, machine, faults, runtime, directory, outside, connect, run, output, shutDown, resize };
}

export function connectTo(options: ConnectConfig): Promise<Client> {
  const client = new ssh2.Client();
  onTestFinished(() => void client.destroy());
  return new Promise((resolve, reject) => {
    client.on('error', reject).on('close', () => reject(new Error('closed')));
    client.on('ready', () => resolve(client.setNoDelay(true)));
    client.connect({ host: '127.0.0.1', username: 'root', privateKey: KEY.privateKey, ...options });
  });
}

/** There is no `code` when the connection was lost. */
export function exec(client: Client, command: string, input?: string | Buffer) {
  return new Promise<{ code: number | undefined; stdout: string; stderr: string; bytes: Buffer }>((resolve, reject) => {
    client.exec(command, (error, channel) => {
      if (error) return reject(error);
      const chunks: Buffer[] = [];
      let stderr = '';
      channel.stderr.on('data', (chunk) => (stderr += chunk));
      channel.on('data', (chunk: Buffer) => chunks.push(chunk));
      channel.on('close', (code: number | undefined) => {
        const bytes = Buffer.concat(chunks);
        resolve({ code, stdout: bytes.toString(), stderr, bytes });
      });
      channel.end(input);
    });
  });
}
