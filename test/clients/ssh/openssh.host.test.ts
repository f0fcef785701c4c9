import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { describe, expect, test, vi, type TestContext } from 'vitest';
import { etcdMemberHealth } from '../../../clients/guest/etcd-health.js';
import { ForwardingRefused, outputOf } from '../../../clients/ssh/remote-host.js';
import { Unreachable } from '../../../model/util/errors.js';
import {
  certify,
  keygen,
  requireOpenSsh,
  startAgent,
  startMachine,
  system,
  type MachineOptions,
} from '../../support/openssh.js';
import { startSecurityKey } from '../../support/security-key.js';
import { errorOf, listen, openPool, relayCommand, useHome, withoutSshProgram } from '../../support/ssh.js';

const NODE = { name: 'worker-0', ipv4: '127.0.0.1' };
/** A session outlives its machine's sshd by a moment. */
const SOON = { timeout: 20_000 };

async function setUpMachine(context: TestContext, options: Partial<MachineOptions> = {}, ...keyOptions: string[]) {
  requireOpenSsh(context);
  const home = useHome();
  const key = keygen(home.path('cluster'), ...keyOptions);
  const machine = await startMachine({ keys: [key], ...options });
  return { home, key, machine, settings: { identityFile: key, port: machine.port } };
}

describe.for(['ssh2', 'a ProxyCommand'])('commands on OpenSSH, through %s', (way) => {
  async function setUp(context: TestContext, options?: Partial<MachineOptions>) {
    const parts = await setUpMachine(context, options);
    if (way !== 'ssh2') parts.home.write('config', `ProxyCommand ${relayCommand()}\n`);
    return parts;
  }

  test('every word arrives as it was given, with input, both streams and the exit code', async (context) => {
    const host = openPool((await setUp(context)).settings).pool.host(NODE);
    const words = ['', 'a b', "it's", '$(id)', '`id`', '*', '~', 'a\nb', '\\', '"', ';', '{a,b}', '!x', 'é'];
    expect(await outputOf(host, ['printf', '%s\\0', ...words])).toBe(words.map((word) => `${word}\0`).join(''));
    const result = await host.run(['sh', '-c', 'cat; echo oops >&2; exit 3'], { input: 'hello' });
    expect(result).toEqual({ code: 3, stdout: 'hello', stderr: 'oops\n' });
    expect((await host.run(['sh', '-c', 'kill -9 $$'])).code).toBe(137);
  });

  test('thirty commands at once fit into the sessions of one connection', async (context) => {
    const { settings, machine } = await setUp(context);
    const host = openPool(settings).pool.host(NODE);
    const numbers = Array.from({ length: 30 }, (_, index) => String(index));
    expect(await Promise.all(numbers.map(async (n) => (await host.run(['printf', n])).stdout))).toEqual(numbers);
    expect(machine.log().match(/Accepted publickey/g)).toHaveLength(1);
  });

  test('a user who is not root goes through sudo, also to copy files that only root may touch', async (context) => {
    const { settings, home } = await setUp(context);
    const host = openPool({ ...settings, user: 'admin' }).pool.host(NODE);
    expect(await outputOf(host, ['id', '-u'])).toBe('0\n');
    expect((await host.run(['k3s'])).code).toBe(127);
    await outputOf(host, ['sh', '-c', 'umask 077; head -c 20000000 /dev/urandom > /root/big']);
    await host.download('/root/big', home.path('copy'));
    const copied = createHash('sha256')
      .update(readFileSync(home.path('copy')))
      .digest('hex');
    expect(await outputOf(host, ['sha256sum', '/root/big'])).toContain(copied);
    expect(statSync(home.path('copy')).mode & 0o777).toBe(0o600);
    await host.upload(home.path('copy'), '/root/back');
    expect(await outputOf(host, ['sha256sum', '/root/back'])).toContain(copied);

    const visitor = openPool({ ...settings, user: 'visitor' }).pool.host(NODE);
    await expect(visitor.run(['true'])).rejects.toThrow('visitor cannot use sudo without a password on worker-0');
  });

  test('a node that is off is unreachable, and is reached again once it has booted', async (context) => {
    const { settings, machine } = await setUp(context);
    const host = openPool(settings).pool.host(NODE);
    await outputOf(host, ['true']);
    await machine.powerOff();
    await vi.waitFor(() => expect(outputOf(host, ['true'])).rejects.toThrow(Unreachable), SOON);
    await machine.boot();
    expect(await outputOf(host, ['echo', 'back'])).toBe('back\n');
  });

  test('a tunnel leads to a port on the node', async (context) => {
    const host = openPool((await setUp(context)).settings).pool.host(NODE);
    const tunnel = await host.forward(await listen((socket) => socket.end('HTTP/1.0 200 OK\r\n\r\nthrough')));
    expect(await (await fetch(`http://127.0.0.1:${tunnel.port}`)).text()).toBe('through');
  });

  test('where forwarding is off, as on kube-hetzner, a tunnel is refused and etcd is asked with curl', async (context) => {
    const host = openPool((await setUp(context, { config: ['AllowTcpForwarding no'] })).settings).pool.host(NODE);
    const etcd = await listen((socket) =>
      socket.once('data', (request) => {
        const body = request.includes('/health') ? '{"health":"true"}' : 'etcd_server_has_leader 1\n';
        socket.end(`HTTP/1.0 200 OK\r\n\r\n${body}`);
      }),
    );
    await expect(host.forward(etcd)).rejects.toThrow(ForwardingRefused);
    const health = await etcdMemberHealth(host, etcd);
    expect(health).toEqual({ healthy: true, hasLeader: true, isLeader: false, learner: false });
  });
});

describe('keys on OpenSSH', () => {
  test.for([
    ['RSA', '-t', 'rsa', '-b', '2048'],
    ['RSA in PEM', '-t', 'rsa', '-b', '2048', '-m', 'PEM'],
    ['ECDSA', '-t', 'ecdsa'],
  ])('%s logs in from a file and from the agent', async ([, ...options], context) => {
    const { settings, key } = await setUpMachine(context, {}, ...options);
    expect(await outputOf(openPool(settings).pool.host(NODE), ['id', '-un'])).toBe('root\n');
    await startAgent([key]);
    expect(await outputOf(openPool({ port: settings.port }).pool.host(NODE), ['id', '-un'])).toBe('root\n');
  });

  test('with two tries allowed and a full agent, only the named key is offered', async (context) => {
    const { settings, key, home, machine } = await setUpMachine(context, { config: ['MaxAuthTries 2'] });
    await startAgent([...['a', 'b', 'c'].map((name) => keygen(home.path(name))), key]);
    copyFileSync(key, home.path('locked'));
    system('ssh-keygen', ['-q', '-p', '-a', '1', '-N', 'secret', '-f', home.path('locked')]);
    rmSync(key);
    for (const identityFile of [`${key}.pub`, key, home.path('locked')]) {
      await outputOf(openPool({ ...settings, identityFile }).pool.host(NODE), ['true']);
    }
    expect(machine.log()).not.toContain('Failed publickey');

    const unnamed = openPool({ port: machine.port }).pool.host(NODE);
    await expect(unnamed.run(['true'])).rejects.toThrow(
      /refused the SSH login after too many keys.*\n.*ssh\.identityFile/,
    );
  });

  test('a passphrase is asked for once for all nodes, and again if it was wrong', async (context) => {
    const { settings } = await setUpMachine(context, {}, '-N', 'secret');
    const answers = ['wrong', 'secret'];
    const { pool } = openPool(settings, { askPassphrase: async () => answers.shift() ?? 'asked too often' });
    const results = await Promise.all(['a', 'b', 'c'].map((name) => pool.host({ ...NODE, name }).run(['true'])));
    expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
    expect(answers).toEqual([]);
    await expect(openPool(settings).pool.host(NODE).run(['true'])).rejects.toThrow('Load it with ssh-add');
  });
});

describe('host keys on OpenSSH', () => {
  test('a new key is recorded so that ssh-keygen finds it, and is still known once hashed', async (context) => {
    const { settings, home, machine } = await setUpMachine(context);
    const first = openPool(settings);
    await first.pool.host(NODE).run(['true']);
    const fingerprint = system('ssh-keygen', ['-l', '-f', '-'], machine.hostKey('ed25519')).split(' ')[1];
    expect(first.notices).toEqual([expect.stringContaining(`${fingerprint}) is new; recorded in`)]);
    const file = home.path('known_hosts');
    expect(system('ssh-keygen', ['-F', `[127.0.0.1]:${machine.port}`, '-f', file])).toContain('ssh-ed25519');

    system('ssh-keygen', ['-H', '-f', file]);
    const second = openPool(settings);
    await second.pool.host(NODE).run(['true']);
    expect(second.notices).toEqual([]);
    expect(readFileSync(file, 'utf8')).toMatch(/^\|1\|[^\n]+\n$/);
  });

  test('a host known by its ECDSA key is checked by that, and a changed key stops the login', async (context) => {
    const { settings, home, machine } = await setUpMachine(context);
    home.write('known_hosts', `[127.0.0.1]:${machine.port} ${machine.hostKey('ecdsa')}\n`);
    const { pool, notices } = openPool(settings);
    await pool.host(NODE).run(['true']);
    expect(notices).toEqual([]);

    home.write('known_hosts', `[127.0.0.1]:${machine.port} ${readFileSync(`${settings.identityFile}.pub`)}`);
    await expect(openPool(settings).pool.host(NODE).run(['true'])).rejects.toThrow(/is not the one in .*known_hosts:1/);
    expect(machine.log().match(/Accepted publickey/g)).toHaveLength(1);
  });
});

describe('routes on OpenSSH', () => {
  test('private-only nodes share one connection to the jump host of ~/.ssh/config', async (context) => {
    const { home, machine } = await setUpMachine(context, { address: '127.0.0.2' });
    const jump = await startMachine({ keys: [keygen(home.path('jump'))] });
    home.write('config', 'Include conf.d/*\n');
    home.write(
      'conf.d/cluster',
      `Host nat\n HostName 127.0.0.1\n Port ${jump.port}\n User visitor\n IdentityFile ~/.ssh/jump\n` +
        `Host 127.0.0.2\n ProxyJump nat\n Port ${machine.port}\n User admin\n IdentityFile ~/.ssh/cluster\n`,
    );
    const { pool } = openPool({});
    const hosts = ['a', 'b'].map((name) => pool.host({ name, privateIp: '127.0.0.2' }));
    const users = () => Promise.all(hosts.map((host) => outputOf(host, ['printenv', 'SUDO_USER'])));
    expect(await users()).toEqual(['admin\n', 'admin\n']);
    expect(jump.log().match(/Accepted publickey for visitor/g)).toHaveLength(1);

    await machine.powerOff();
    await expect(users()).rejects.toThrow(/jump host nat .* cannot reach 127\.0\.0\.2/);
    await jump.powerOff();
    await Promise.all([machine.boot(), jump.boot()]);
    expect(await users()).toEqual(['admin\n', 'admin\n']);
  });

  test('an IPv6-only node is reached at the first address of its /64', async (context) => {
    const host = openPool((await setUpMachine(context, { address: '::1' })).settings).pool.host({
      name: 'v6',
      ipv6: '::/64',
    });
    expect(await outputOf(host, ['printenv', 'SSH_CONNECTION'])).toMatch(/^::1 /);
  });
});

describe('what only the ssh program can do, on OpenSSH', () => {
  /** The machine takes no plain key. */
  async function setUpAuthority(context: TestContext, options: Partial<MachineOptions> = {}) {
    requireOpenSsh(context);
    const home = useHome();
    const [authority, key] = [keygen(home.path('authority')), keygen(home.path('cluster'))];
    certify(authority, key, '-n', 'root');
    const machine = await startMachine({ keys: [], authority, ...options });
    return { home, authority, key, machine };
  }

  test('a certificate logs in from beside its key, from CertificateFile and from the agent', async (context) => {
    const { home, key, machine } = await setUpAuthority(context);
    const logIn = (identityFile?: string) =>
      outputOf(openPool({ identityFile, port: machine.port }).pool.host(NODE), ['true']);
    await logIn(key);
    await startAgent([key]);
    await logIn();
    renameSync(`${key}-cert.pub`, home.path('signed for root'));
    home.write('config', 'IdentityAgent none\nCertificateFile "~/.ssh/signed for %r"\n');
    await logIn(key);
    expect(machine.log().match(/Accepted publickey for root .*ED25519-CERT/g)).toHaveLength(3);
    expect(machine.log()).not.toContain('Connection closed by authenticating user');
  });

  test('an expired certificate is a refusal, not silence', async (context) => {
    const { authority, key, machine } = await setUpAuthority(context);
    certify(authority, key, '-n', 'root', '-V', '-2d:-1d');
    const error = await errorOf(openPool({ identityFile: key, port: machine.port }).pool.host(NODE).run(['true']));
    expect(error).not.toBeInstanceOf(Unreachable);
    expect(error.message).toContain(`${key} (certificate)`);
  });

  test("a host's certificate satisfies strict checking, and another authority's does not", async (context) => {
    const { home, authority, key, machine } = await setUpAuthority(context);
    home.write('config', 'StrictHostKeyChecking yes\n');
    const logIn = (trusted: string) => {
      home.write('known_hosts', `@cert-authority * ${readFileSync(`${trusted}.pub`)}`);
      return outputOf(openPool({ identityFile: key, port: machine.port }).pool.host(NODE), ['true']);
    };
    await logIn(authority);
    await expect(logIn(key)).rejects.toThrow('is not known');
    expect(machine.log().match(/Accepted publickey/g)).toHaveLength(1);
  });

  test('a server that allows only post-quantum key exchange is reached, also after a reboot', async (context) => {
    const config = ['KexAlgorithms sntrup761x25519-sha512@openssh.com'];
    const { settings, machine } = await setUpMachine(context, { config });
    const host = openPool(settings).pool.host(NODE);
    await outputOf(host, ['true']);
    await machine.powerOff();
    await vi.waitFor(() => expect(outputOf(host, ['true'])).rejects.toThrow(Unreachable), SOON);
    await machine.boot();
    await outputOf(host, ['true']);
    expect(machine.log().match(/Unable to negotiate/g)).toHaveLength(1);

    withoutSshProgram();
    await expect(openPool(settings).pool.host(NODE).run(['true'])).rejects.toThrow('install OpenSSH');
  });

  test('a security key is touched once for each node, and once for their jump host', async (context) => {
    requireOpenSsh(context);
    const home = useHome();
    const device = await startSecurityKey();
    home.write('fido.pub', device.publicKey);
    const keys = [home.path('fido')];
    const [machine, jump] = [await startMachine({ keys }), await startMachine({ keys })];
    const { pool, notices } = openPool({ port: machine.port, jumpHost: `127.0.0.1:${jump.port}` });
    const hosts = ['a', 'b'].map((name) => pool.host({ ...NODE, name }));
    await Promise.all([...hosts, ...hosts, ...hosts].map((host) => outputOf(host, ['true'])));
    expect(device.touches).toBe(3);
    expect(notices.filter((text) => text.startsWith('Touch your security key'))).toHaveLength(3);

    // A step that waits for the node will ask again.
    device.isTouched = false;
    hosts[0]?.disconnect();
    const error = await errorOf(pool.host({ ...NODE, name: 'a' }).run(['true']));
    expect(error).toBeInstanceOf(Unreachable);
    expect(error.message).toContain('touch it');
  });

  test('ssh2 goes through a jump host that wants a certificate', async (context) => {
    const { home, key, machine: jump } = await setUpAuthority(context);
    const machine = await startMachine({ keys: [keygen(home.path('node'))] });
    home.write(
      'config',
      `Host nat\n HostName 127.0.0.1\n Port ${jump.port}\n IdentityFile ${key}\n` +
        `Host worker-0\n ProxyJump %r@nat\n Port ${machine.port}\n IdentityFile ~/.ssh/node\n`,
    );
    const host = openPool({}).pool.host(NODE);
    expect(await outputOf(host, ['head', '-c', '5000000', '/dev/zero'])).toHaveLength(5_000_000);
    await machine.powerOff();
    host.disconnect();
    await expect(outputOf(host, ['true'])).rejects.toThrow(/jump host nat .* cannot reach 127\.0\.0\.1/);
  });

  test("a ProxyCommand that runs ssh works, and that ssh's question about a host key is not waited on", async (context) => {
    const { home, key, machine, settings } = await setUpMachine(context);
    const jump = await startMachine({ keys: [key] });
    const inner = `ssh -F /dev/null -i ${key} -o UserKnownHostsFile=${home.path('jump')} -p ${jump.port} -W %h:%p 127.0.0.1`;
    home.write('config', `ProxyCommand ${inner}\n`);
    const asked = openPool(settings, { askPassphrase: () => expect.unreachable() }).pool.host(NODE);
    await expect(asked.run(['true'])).rejects.toThrow('does not trust a host key on the way');
    expect(existsSync(home.path('jump'))).toBe(false);

    home.write('jump', `[127.0.0.1]:${jump.port} ${jump.hostKey('ed25519')}\n`);
    await outputOf(asked, ['true']);
    expect(asked.route).toMatchObject({ port: machine.port, jumpHosts: [{ port: jump.port }] });
  });

  test("sshd's keepalives are answered while a command runs", async (context) => {
    const { home, settings } = await setUpMachine(context, {
      config: ['ClientAliveInterval 1', 'ClientAliveCountMax 1'],
    });
    home.write('config', `ProxyCommand ${relayCommand()}\n`);
    expect((await openPool(settings).pool.host(NODE).run(['sleep', '3.5'])).code).toBe(0);
  });
});
