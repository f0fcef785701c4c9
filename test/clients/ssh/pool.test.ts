import { existsSync, readFileSync } from 'node:fs';
import ssh2 from 'ssh2';
import { describe, expect, test } from 'vitest';
import { LoginRefused } from '../../../clients/ssh/connection.js';
import { ChangedHostKey } from '../../../clients/ssh/known-hosts.js';
import type { PoolOptions } from '../../../clients/ssh/pool.js';
import { CommandTimedOut, ConnectionLost, outputOf } from '../../../clients/ssh/remote-host.js';
import { generateKeyPair } from '../../../lab/guest/ssh/keys.js';
import { Unreachable, UsageError } from '../../../model/util/errors.js';
import type { SshSettings } from '../../../model/settings/ssh-settings.js';
import { errorOf, listen, openPool, reply, startSshServer, useHome, withoutSshProgram } from '../../support/ssh.js';

const NODE = { name: 'worker-0', ipv4: '127.0.0.1' };

async function setUp() {
  const home = useHome();
  const key = generateKeyPair();
  const identityFile = home.write('key', key.privateKey);
  const server = await startSshServer(key.publicKey);
  const connect = (settings: SshSettings = {}, options?: PoolOptions) => {
    const { pool, notices } = openPool({ identityFile, port: server.port, ...settings }, options);
    return { host: pool.host(NODE), pool, notices };
  };
  return { home, key, server, connect };
}

describe('commands', () => {
  test('connects late and once, quotes, uses sudo, and reports each command', async () => {
    const { server, connect } = await setUp();
    const seen: unknown[] = [];
    const { host, pool } = connect({ user: 'admin' }, { onCommand: (...command) => seen.push(command) });
    expect(pool.host(NODE)).toBe(host);
    expect(server.logins).toBe(0);
    await Promise.all([host.run(['cat', "it's here"]), host.run(['true'])]);
    expect(server.commands).toEqual([`sudo -n cat 'it'\\''s here'`, 'sudo -n true']);
    expect(server.logins).toBe(1);
    expect(seen).toEqual([
      ['worker-0', ['cat', "it's here"]],
      ['worker-0', ['true']],
    ]);
    pool.close();
    await expect(host.run(['true'])).rejects.toThrow('has been closed');
  });

  test('a dropped command is sent again only if it is repeatable', async () => {
    const { server, connect } = await setUp();
    server.onExec = (line, channel) => (server.commands.length <= 3 ? server.dropAll() : reply(channel, line));
    const { host } = connect();
    await expect(host.run(['change'])).rejects.toThrow(ConnectionLost);
    expect(await outputOf(host, ['read'])).toBe('read');
    expect(server.commands).toEqual(['change', 'read', 'read', 'read']);
  });

  test('a command that finds the connection dead is sent on a new one', async () => {
    const { server, connect } = await setUp();
    const { host } = connect();
    await host.run(['first']);
    server.dropAll();
    expect((await host.run(['change'])).stdout).toBe('change');
    host.disconnect();
    await host.run(['last']);
    expect([server.logins, server.commands]).toEqual([3, ['first', 'change', 'last']]);
  });

  test('output that is cut off does not count, even after exit status 0', async () => {
    const { server, connect } = await setUp();
    server.onExec = (_line, channel) => {
      channel.exit(0);
      channel.write('half', () => setImmediate(server.dropAll));
    };
    await expect(connect().host.run(['cat'])).rejects.toThrow(ConnectionLost);
  });

  test('a command that never ends is given up, and the connection serves on', async () => {
    const { server, connect } = await setUp();
    server.onExec = (line, channel) => void (line === 'hang' || reply(channel, line));
    const { host } = connect();
    await expect(host.run(['hang'], { timeoutMs: 50, repeatable: true })).rejects.toThrow(CommandTimedOut);
    expect(await outputOf(host, ['next'])).toBe('next');
  });

  test('a download starts afresh after a drop, and a failed one leaves no file', async () => {
    const { server, connect, home } = await setUp();
    server.onExec = (line, channel) => {
      if (line.includes('missing')) reply(channel, '', 1, 'cat: missing: No such file or directory');
      else if (server.commands.length === 1) channel.write('stale', () => setImmediate(server.dropAll));
      else reply(channel, 'whole');
    };
    const { host } = connect();
    await host.download('/file', home.path('copy'));
    expect(readFileSync(home.path('copy'), 'utf8')).toBe('whole');
    await expect(host.download('missing', home.path('other'))).rejects.toThrow('No such file');
    expect(existsSync(home.path('other'))).toBe(false);
  });

  test('a tunnel outlives its connection', async () => {
    const { server, connect } = await setUp();
    const { host } = connect();
    const tunnel = await host.forward(6443);
    server.ports.set(6443, await listen((socket) => socket.end('HTTP/1.0 200 OK\r\n\r\nok')));
    server.dropAll();
    expect(await (await fetch(`http://127.0.0.1:${tunnel.port}`)).text()).toBe('ok');
  });

  test('goes through a jump host, and says so', async () => {
    const { server, connect, key } = await setUp();
    const jump = await startSshServer(key.publicKey);
    jump.ports.set(22, server.port);
    const { host } = connect({ port: 22, jumpHost: `nat@127.0.0.1:${jump.port}` });
    expect(host.route.jumpHosts).toEqual([{ user: 'nat', host: '127.0.0.1', port: jump.port }]);
    await host.run(['true']);
    expect([jump.commands, server.commands]).toEqual([[], ['true']]);
  });
});

describe('failures', () => {
  test('a silent host is unreachable within the limit', async () => {
    const { connect } = await setUp();
    const { host } = connect({ port: await listen(() => {}) }, { connectTimeoutMs: 100 });
    const error = await errorOf(outputOf(host, ['true']));
    expect(error).toBeInstanceOf(Unreachable);
    expect(error.message).toMatch(/worker-0 \(root@127.0.0.1:\d+\).* 0.1s/);
  });

  test('a refused login is a failure that names the key', async () => {
    const { connect, home } = await setUp();
    const identityFile = home.write('wrong', generateKeyPair().privateKey);
    const error = await errorOf(connect({ identityFile }).host.run(['true']));
    expect(error).toBeInstanceOf(LoginRefused);
    expect(error.message).toContain(`refused the SSH login. Keys: ${identityFile}.`);
  });

  test('a key that is missing, public or no key at all is a usage error', async () => {
    const { connect, home, key } = await setUp();
    for (const [identityFile, message] of [
      [undefined, 'No SSH key for worker-0'],
      [home.path('absent'), 'does not exist'],
      [home.write('key.pub', key.publicKey), 'is a public key'],
      [home.write('notes', 'hello'), 'is not an SSH key'],
    ]) {
      const error = await errorOf(connect({ identityFile }).host.run(['true']));
      expect(error).toBeInstanceOf(UsageError);
      expect(error.message).toContain(message);
    }
  });
});

describe('the user', () => {
  test('is root where the one of `Host *` is refused, and stays so', async () => {
    const { connect, home, server } = await setUp();
    home.write('config', 'Host *\n User alice\n');
    server.onlyUser = 'root';
    const { host, notices } = connect();
    expect(await outputOf(host, ['id'])).toBe('id');
    expect(notices).toContainEqual(expect.stringContaining('SSH refused alice, and accepted root'));
    expect(host.route.user).toBe('root');
    server.onlyUser = 'alice';
    host.disconnect();
    await expect(host.run(['id'])).rejects.toThrow(/root@.* refused the SSH login/);
  });

  test('is the one of `Host *` where that is let in', async () => {
    const { connect, home } = await setUp();
    home.write('config', 'Host *\n User alice\n');
    expect(await outputOf(connect().host, ['id'])).toBe('sudo -n id');
  });

  test('is never root where somebody chose another for the node', async () => {
    const { connect, home, server } = await setUp();
    server.onlyUser = 'root';
    await expect(connect({ user: 'alice' }).host.run(['id'])).rejects.toThrow(/alice@.* refused/);
    home.write('config', 'Host worker-*\n User alice\n');
    await expect(connect().host.run(['id'])).rejects.toThrow(/alice@.* refused/);
    expect(server.logins).toBe(0);
  });
});

test.for([
  ['address', 'Host worker-0\n HostName 127.0.0.1\nHost 127.0.0.*\n User admin\n'],
  ['alias', 'Host worker-0\n Compression no\nHost w\n HostName 127.0.0.1\n User admin\n'],
] as const)(
  "the Host blocks for the %s are used only if the login with the name's own block is refused",
  async ([, config]) => {
    const { connect, home, server } = await setUp();
    home.write('config', config);
    expect(await outputOf(connect().host, ['id'])).toBe('id');
    server.onlyUser = 'admin';
    expect(await outputOf(connect().host, ['id'])).toBe('sudo -n id');
  },
);

describe("the server's name", () => {
  /** Nothing listens at the address, and the name leads to the server. */
  async function behindName(addressShown: string, isKnown: boolean) {
    const { connect, home, server } = await setUp();
    if (isKnown) home.write('known_hosts', `[localhost]:${server.port} ${server.hostKey}\n`);
    server.onExec = (line, channel) => reply(channel, line === 'ip -j addr' ? `[{"local":"${addressShown}"}]` : line);
    const { pool } = connect({}, { connectTimeoutMs: 5000 });
    return { server, host: pool.host({ name: 'localhost', ipv6: '::1' }) };
  }

  test('is tried when the address does not answer', async () => {
    const { host } = await behindName('::1', true);
    expect(await outputOf(host, ['ok'])).toBe('ok');
    expect(host.route.host).toBe('localhost');
  });

  test('is not tried unless its host key is known', async () => {
    const { host, server } = await behindName('::1', false);
    await expect(host.run(['change'])).rejects.toThrow(Unreachable);
    expect(server.logins).toBe(0);
  });

  test("gets no command when it leads to another cluster's node", async () => {
    const { host, server } = await behindName('::2', true);
    await expect(host.run(['change'])).rejects.toThrow(Unreachable);
    expect(server.commands).toEqual(['ip -j addr']);
  });
});

describe('with no ssh program', () => {
  test('the config is still followed', async () => {
    const { connect, home, server } = await setUp();
    withoutSshProgram();
    home.write('config', `Host worker-0\n User 'admin' # not root\n Port ${server.port}\n`);
    expect(await outputOf(connect({ port: undefined }).host, ['id'])).toBe('sudo -n id');
  });

  test('what would need it is named', async () => {
    const { connect, home } = await setUp();
    withoutSshProgram();
    home.write('config', 'CertificateFile c\nProxyCommand nc %h %p\n');
    await expect(connect().host.run(['true'])).rejects.toThrow('with ProxyCommand, which needs the ssh program');
    const { host, notices } = connect({ jumpHost: 'none' });
    await host.run(['true']);
    expect(notices).toContainEqual(expect.stringContaining('a certificate has no effect'));
  });
});

describe('keys', () => {
  test('a key saved with CRLF and a BOM, or with no last line break, still works', async () => {
    const { connect, home, key } = await setUp();
    for (const text of [`\ufeff${key.privateKey.replaceAll('\n', '\r\n')}`, `\n${key.privateKey.trim()}`]) {
      expect(await outputOf(connect({ identityFile: home.write('saved', text) }).host, ['ok'])).toBe('ok');
    }
  });

  test('of the default keys, one that the server does not want is never unlocked', async () => {
    const { connect, home, key } = await setUp();
    const locked = ssh2.utils.generateKeyPairSync('ecdsa', {
      bits: 256,
      passphrase: 'x',
      cipher: 'aes256-ctr',
      rounds: 1,
    });
    home.write('id_ecdsa', locked.private);
    home.write('id_rsa', key.privateKey);
    const { host } = connect({ identityFile: undefined }, { askPassphrase: () => expect.unreachable() });
    expect(await outputOf(host, ['ok'])).toBe('ok');
  });
});

describe('known_hosts', () => {
  test('an entry counts only for its port, and a new one starts a line of its own', async () => {
    const { connect, home, server, key } = await setUp();
    const file = home.write('known_hosts', `# comment\r\nnonsense\r\n127.0.0.1 ${key.publicKey}`);
    const { host, notices } = connect();
    await host.run(['true']);
    expect(notices).toEqual([expect.stringContaining(`is new; recorded in ${file}`)]);
    expect(readFileSync(file, 'utf8')).toContain(`${key.publicKey}\n[127.0.0.1]:${server.port} ${server.hostKey}\n`);
  });

  test('a changed or revoked key is refused before anything is sent', async () => {
    const { connect, home, server, key } = await setUp();
    home.write('known_hosts', `\nother,[127.0.0.?]:${server.port} ${key.publicKey}\n`);
    const changed = await errorOf(connect().host.run(['true']));
    expect(changed.constructor).toBe(ChangedHostKey);
    expect(changed.message).toMatch(/known_hosts:2\..*\n.*ssh-keygen -f .* -R '\[127.0.0.1\]:\d+'/);

    home.write('known_hosts', `* ${server.hostKey}\n@revoked * ${server.hostKey}\n`);
    await expect(connect().host.run(['true'])).rejects.toThrow('is revoked');
    expect(server.logins).toBe(0);
  });

  test('StrictHostKeyChecking refuses a new key', async () => {
    const { connect, home } = await setUp();
    home.write('config', 'StrictHostKeyChecking yes');
    await expect(connect().host.run(['true'])).rejects.toThrow('is not known');
  });

  test('a key that could not be recorded still holds for the run', async () => {
    const { connect, home, server, key } = await setUp();
    const [jump, rebuilt] = [await startSshServer(key.publicKey), await startSshServer(key.publicKey)];
    jump.ports.set(22, server.port);
    const knownHostsFile = `${home.path('key')}/known_hosts`;
    const { host, notices } = connect({ port: 22, jumpHost: `127.0.0.1:${jump.port}`, knownHostsFile });
    await host.run(['true']);
    expect(notices.at(-1)).toContain('trusted for this run only');
    jump.ports.set(22, rebuilt.port);
    host.disconnect();
    await expect(host.run(['true'])).rejects.toThrow('has changed during this run');
  });
});

describe('a server that is created during the run', () => {
  const stale = generateKeyPair().publicKey;

  test('is reached by what the SSH config says by the time of each try', async () => {
    const { home, server, connect } = await setUp();
    // The program would read the file again by itself.
    withoutSshProgram();
    const stranger = await startSshServer(stale);
    home.write('config', `Host worker-0\n  Port ${stranger.port}\n`);
    const { host } = connect({ port: undefined });
    await expect(host.run(['true'])).rejects.toThrow(LoginRefused);
    home.write('config', `Host worker-0\n  Port ${server.port}\n`);
    expect(await outputOf(host, ['hello'])).toBe('hello');
  });

  test("has its host key recorded in place of its address's earlier one, once", async () => {
    const { home, server, connect } = await setUp();
    const address = `[127.0.0.1]:${server.port}`;
    const file = home.write('known_hosts', `# ours\nother,${address} ${stale}\n${address} ${stale}\n`);
    const { host, pool, notices } = connect();
    await expect(host.run(['true'])).rejects.toThrow('is not the one in');
    pool.expectNew(NODE);
    await host.run(['true']);
    expect(readFileSync(file, 'utf8')).toBe(`# ours\nother ${stale}\n${address} ${server.hostKey}\n`);
    expect(notices[0]).toBe(
      `worker-0 is a new server, so the earlier host key of ${address} was taken out of ${file}.`,
    );

    pool.expectNew(NODE);
    await host.run(['true']);
    expect(server.logins).toBe(2);
    expect(notices).toHaveLength(2);
  });

  test('is still refused under StrictHostKeyChecking', async () => {
    const { home, server, connect } = await setUp();
    const line = `[127.0.0.1]:${server.port} ${stale}\n`;
    const file = home.write('known_hosts', line);
    home.write('config', 'StrictHostKeyChecking yes\n');
    const { host, pool } = connect();
    pool.expectNew(NODE);
    await expect(host.run(['true'])).rejects.toThrow('is not the one in');
    expect(readFileSync(file, 'utf8')).toBe(line);
  });
});
