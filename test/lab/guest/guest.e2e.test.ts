import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import type { Client, ClientChannel } from 'ssh2';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { generateKeyPair, startJumpHost } from '../../../lab/guest/guest.js';
import { bootedGuest, CAX21, connectTo, exec, KEY } from '../../support/guest.js';

const forward = (client: Client, host: string, port: number) =>
  new Promise<ClientChannel>((resolve, reject) => {
    client.forwardOut('127.0.0.1', 0, host, port, (error, channel) => (error ? reject(error) : resolve(channel)));
  });

describe("a guest's power", () => {
  it('shuts down at the button, and comes back with a new boot id and the new hardware', async () => {
    const { guest, machine, runtime, connect, output, shutDown } = await bootedGuest();
    const firstBoot = await output('cat /proc/sys/kernel/random/boot_id');
    const machineId = await output('cat /etc/machine-id');
    const lost = new Promise<void>(
      (resolve) => void connect().then((client) => client.on('close', resolve).exec('true', () => void shutDown())),
    );
    expect(await once(machine, 'power-off')).toEqual(['graceful']);
    await lost;
    expect(runtime.calls).toEqual(['start', 'halt']);
    await expect(connect()).rejects.toThrow();

    machine.rebuild(CAX21);
    machine.powerOn();
    const [bootId] = await once(guest, 'booted');
    expect(`${bootId}\n`).not.toBe(firstBoot);
    expect(await output('cat /proc/sys/kernel/random/boot_id /etc/machine-id; nproc')).toBe(
      `${bootId}\n${machineId}4\n`,
    );
    expect(runtime.starts).toMatchObject([
      { role: 'server', cores: 2, memoryKiB: 3_907_112, config: { token: 'secret' } },
      { bootId, cores: 4, memoryKiB: 7_915_716 },
    ]);
    await connect({ hostVerifier: (key: Buffer) => `ssh-ed25519 ${key.toString('base64')}` === guest.hostKey });
  });

  it('halts its containers at a power cut, even while k3s is starting', async () => {
    const { machine, runtime, run } = await bootedGuest();
    runtime.gate = new Promise(() => {});
    const restart = run('systemctl restart k3s');
    await vi.waitUntil(() => runtime.starts.length === 2, 30_000);
    machine.powerOff('hard');
    expect((await restart).code).toBeUndefined();
    expect(runtime.calls).toEqual(['start', 'stop', 'start', 'halt']);
  });

  it('ignores the button under shutdown-ignored', async () => {
    const { machine, faults, runtime, output, shutDown } = await bootedGuest();
    faults.turnOn('shutdown-ignored', 'node-0');
    machine.pressPowerButton();
    expect(await output('systemctl is-active k3s')).toBe('active\n');
    expect(runtime.calls).toEqual(['start']);
    faults.clear();
    await shutDown();
  });

  it('boots only once never-boots is cleared', async () => {
    const { guest, machine, faults, connect, shutDown } = await bootedGuest();
    await shutDown();
    faults.turnOn('never-boots');
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    machine.powerOn();
    vi.runAllTimers().useRealTimers();
    await expect(connect()).rejects.toThrow();
    faults.clear();
    await once(guest, 'booted');
    await connect();
  });
});

describe('the first boot', () => {
  it("writes the user data's files, and takes k3s's role, version and arguments from its commands", async () => {
    const { output, run, runtime } = await bootedGuest({
      userData: `#cloud-config
write_files:
  - { path: /etc/a, content: ${btoa('one\n')}, encoding: b64, permissions: 0640 }
  - { path: /../../etc/a, content: two, append: true, permissions: '0600' }
runcmd:
  - touch /etc/ran
  - [sh, -c, "curl | INSTALL_K3S_VERSION=v1.31.6+k3s1 sh -s - agent --kubelet-arg 'max-pods=9' && true"]`,
    });
    expect(await output('stat -c %a /etc/a; cat /etc/a')).toBe('600\none\ntwo');
    expect((await run('test -e /etc/ran')).code).toBe(1);
    expect(await output('k3s --version')).toMatch(/^k3s version v1\.31\.6\+k3s1 \(/);
    expect(runtime.starts).toMatchObject([{ role: 'agent', kubeletConfig: { maxPods: 9 } }]);
  });

  it.each(['', '#cloud-config\nruncmd: [sysctl -p]', '#cloud-config\n: ['])('runs no k3s for %j', async (userData) => {
    const { run, runtime, shutDown } = await bootedGuest({ userData });
    expect((await run('k3s --version')).code).toBe(127);
    await shutDown();
    expect(runtime.calls).toEqual([]);
  });
});

describe('SSH', () => {
  it('allows two tries at a key', async () => {
    const { connect } = await bootedGuest();
    const wrong = generateKeyPair().privateKey;
    const offering = (...keys: string[]) =>
      connect({ authHandler: keys.map((key) => ({ type: 'publickey', username: 'root', key })) });
    await offering(wrong, KEY.privateKey);
    await expect(offering(wrong, wrong, KEY.privateKey)).rejects.toThrow();
  });

  it("forwards to the guest's own API and etcd metrics, and nowhere else", async () => {
    const { connect, runtime } = await bootedGuest();
    const echo = createServer((socket) => socket.on('error', () => {}).pipe(socket)).listen(0, '127.0.0.1');
    onTestFinished(() => void echo.close());
    await once(echo, 'listening');
    const { port } = echo.address() as AddressInfo;
    runtime.ports.set(6443, port).set(port, port);
    const client = await connect();
    const channel = await forward(client, '127.0.0.1', 6443);
    channel.write('ping');
    expect(String(await once(channel, 'data'))).toBe('ping');
    await expect(forward(client, '127.0.0.1', 2381)).rejects.toThrow('Channel open failure');
    await expect(forward(client, '127.0.0.1', port)).rejects.toThrow('Channel open failure');
    await expect(forward(client, 'other.invalid', 6443)).rejects.toThrow('Channel open failure');
  });

  it('goes through a jump host, which runs nothing itself', async () => {
    const { guest } = await bootedGuest();
    const route = (host: string) => (host === 'node-0.invalid' ? guest.sshPort : undefined);
    const jumpHost = await startJumpHost({ authorizedKeys: [KEY.publicKey], route });
    onTestFinished(() => jumpHost.close());
    await expect(connectTo({ port: jumpHost.sshPort })).rejects.toThrow();
    const jump = await connectTo({ port: jumpHost.sshPort, username: 'nat-router' });
    const client = await connectTo({ sock: await forward(jump, 'node-0.invalid', 22) });
    expect((await exec(client, 'hostname')).stdout).toBe('node-0\n');
    await expect(forward(jump, 'other.invalid', 22)).rejects.toThrow('Channel open failure');
    await expect(exec(jump, 'true')).rejects.toThrow('Channel open failure');
  });

  it('drops connections and commands in a fixed order under ssh-drops', async () => {
    const { faults, connect, output } = await bootedGuest();
    faults.turnOn('ssh-drops');
    let story = '';
    for (let command = 0; command < 12;) {
      const client = await connect().catch(() => void (story += 'x'));
      while (client && command < 12) {
        const { code } = await exec(client, `touch /tmp/${command++}`);
        story += code === 0 ? '.' : '!';
        if (code !== 0) break;
      }
    }
    expect(story).toBe('x..!.......!x.');
    faults.clear();
    expect(await output('ls /tmp/2 /tmp/10 2>/dev/null; true')).toBe('/tmp/10\n');
  });
});
