import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { connect as dial } from 'node:net';
import ssh2 from 'ssh2';
import { describe, expect, onTestFinished, test, vi, type TestContext } from 'vitest';
import type { PoolOptions } from '../../../clients/ssh/pool.js';
import { CommandTimedOut, ConnectionLost, outputOf } from '../../../clients/ssh/remote-host.js';
import { findProgram } from '../../../clients/workstation/program.js';
import { generateKeyPair } from '../../../lab/guest/ssh/keys.js';
import type { SshSettings } from '../../../model/settings/ssh-settings.js';
import { Unreachable, UsageError } from '../../../model/util/errors.js';
import { scratchDirectory } from '../../support/command.js';
import { skipHostTest } from '../../support/host.js';
import {
  errorOf,
  listen,
  openPool,
  processesWith,
  relayCommand,
  reply,
  startSshServer,
  useHome,
} from '../../support/ssh.js';

const NODE = { name: 'worker-0', ipv4: '127.0.0.1' };
const SOON = { timeout: 20_000 };

/** The real `ssh`, through a ProxyCommand, to a server in this process whose faults can be chosen. */
async function setUp(context: TestContext, key = generateKeyPair()) {
  if (!findProgram('ssh')) skipHostTest(context, 'needs ssh');
  const home = useHome();
  const identityFile = home.write('key 100%', key.privateKey);
  const server = await startSshServer(key.publicKey);
  const connect = (config = '', settings: SshSettings = {}, options?: PoolOptions) => {
    home.write('config', `${config}\nProxyCommand ${relayCommand()} ${home.path('mark')}\n`);
    const { pool, notices } = openPool({ identityFile, port: server.port, ...settings }, options);
    return { host: pool.host(NODE), pool, notices };
  };
  return { home, key, identityFile, server, connect };
}

describe('commands', () => {
  test("exit status 255 is the command's, and a lost connection is not", async (context) => {
    const { server, connect } = await setUp(context);
    server.onExec = (line, channel) => {
      if (line === 'fail') return reply(channel, 'out', 255, 'err');
      channel.exit(0);
      channel.write('half', () => setImmediate(server.dropAll));
    };
    const { host } = connect();
    expect(await host.run(['fail'])).toEqual({ code: 255, stdout: 'out', stderr: 'err' });
    await expect(host.run(['change'])).rejects.toThrow(ConnectionLost);
    expect((await host.run(['fail'])).code).toBe(255);
    expect([server.logins, server.commands]).toEqual([2, ['fail', 'change', 'fail']]);
  });

  test('a command that never ends is given up, and the login serves on', async (context) => {
    const { server, connect } = await setUp(context);
    server.onExec = (line, channel) => void (line === 'hang' || reply(channel, line));
    const { host } = connect();
    await expect(host.run(['hang'], { timeoutMs: 500 })).rejects.toThrow(CommandTimedOut);
    expect(await outputOf(host, ['next'])).toBe('next');
  });

  test('what the config says about sessions has no effect', async (context) => {
    const { server, connect, home } = await setUp(context);
    const { host } = connect(
      `RemoteCommand tmux\nRequestTTY force\nLogLevel QUIET\nControlMaster auto\nControlPersist 1h\n` +
        `ControlPath ${home.path('master')}\nLocalForward ${server.port} 127.0.0.1:1\nExitOnForwardFailure yes\n` +
        `PermitLocalCommand yes\nLocalCommand touch ${home.path('ran')}`,
    );
    expect(await outputOf(host, ['ok'])).toBe('ok');
    expect(['master', 'ran'].filter((name) => existsSync(home.path(name)))).toEqual([]);
  });

  test('a Match exec runs again before each new login', async (context) => {
    const { connect, home } = await setUp(context);
    const { host } = connect(`Match exec "echo >> ${home.path('knocks')}"\n Compression no\nMatch all`, {
      user: 'root',
    });
    await host.run(['true']);
    host.disconnect();
    await host.run(['true']);
    expect(readFileSync(home.path('knocks'), 'utf8')).toBe('\n\n');
  });
});

describe('failures', () => {
  test('silence is unreachable within the limit', async (context) => {
    const { connect } = await setUp(context);
    const error = await errorOf(
      connect('', { port: await listen(() => {}) }, { connectTimeoutMs: 300 }).host.run(['true']),
    );
    expect(error.constructor).toBe(Unreachable);
    expect(error.message).toContain('through its ProxyCommand');
  });

  test("a proxy that gives up is unreachable, in the proxy's words", async (context) => {
    const { connect } = await setUp(context);
    const error = await errorOf(connect(`ProxyCommand sh -c 'echo no such target >&2'`).host.run(['true']));
    expect(error.constructor).toBe(Unreachable);
    expect(error.message).toContain('no such target');
  });

  test('a proxy that is not installed is a usage error', async (context) => {
    const { connect } = await setUp(context);
    const error = await errorOf(connect('ProxyCommand no-such-tunnel %h').host.run(['true']));
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(/cannot be run: .*no-such-tunnel/);
  });

  test('a refused login does not count as unreachable, and only the named key was offered', async (context) => {
    const { connect, home, identityFile } = await setUp(context);
    const wrong = home.write('wrong', generateKeyPair().privateKey);
    const { host } = connect(`IdentityFile "${identityFile.replace('%', '%%')}"`, { identityFile: wrong });
    const error = await errorOf(host.run(['true']));
    expect(error).not.toBeInstanceOf(Unreachable);
    expect(error.message).toContain(`refused the SSH login. Keys: ${wrong}.`);
  });
});

describe('host keys', () => {
  test('a new one is recorded with a notice, unless checking is strict', async (context) => {
    const { connect, home, server } = await setUp(context);
    await expect(connect('StrictHostKeyChecking yes').host.run(['true'])).rejects.toThrow('is not known');
    const { host, notices } = connect();
    await host.run(['true']);
    expect(notices).toEqual([expect.stringMatching(/SHA256:.* is new; recorded in/)]);
    expect(readFileSync(home.path('known_hosts'), 'utf8')).toBe(`[127.0.0.1]:${server.port} ${server.hostKey}\n`);
  });

  test('a changed or revoked one is refused, whatever the config says and however the file was saved', async (context) => {
    const { connect, home, server, key } = await setUp(context);
    const lax = 'StrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes';
    const ecdsa = ssh2.utils.generateKeyPairSync('ecdsa', { bits: 256 }).public;
    for (const other of [key.publicKey, ecdsa]) {
      home.write('known_hosts', Buffer.from(`\ufeff[127.0.0.1]:${server.port} ${other}\r\n`, 'utf16le'));
      await expect(connect(lax).host.run(['true'])).rejects.toThrow(`is not the one in ${home.path('known_hosts')}:1`);
    }
    home.write('known_hosts', `@revoked * ${server.hostKey}\n`);
    await expect(connect(lax).host.run(['true'])).rejects.toThrow('revoked');
    home.write('known_hosts', '');
    const revoked = `RevokedHostKeys ${home.write('revoked', server.hostKey)}`;
    await expect(connect(revoked).host.run(['true'])).rejects.toThrow('revoked');
    expect(server.logins).toBe(0);
  });

  test('one that is recorded nowhere still holds for the run', async (context) => {
    const { connect, server, key } = await setUp(context);
    const rebuilt = await startSshServer(key.publicKey);
    let target = server;
    const port = await listen((socket) =>
      socket.pipe(dial(target.port, '127.0.0.1').on('error', () => {})).pipe(socket),
    );
    const { host } = connect('UserKnownHostsFile /dev/null', { port });
    await host.run(['true']);
    target = rebuilt;
    host.disconnect();
    await expect(host.run(['true'])).rejects.toThrow('has changed during this run');
    expect(rebuilt.logins).toBe(0);
  });
});

describe('a key with a passphrase', () => {
  function lockedKey() {
    const pair = ssh2.utils.generateKeyPairSync('ecdsa', {
      bits: 256,
      passphrase: 'sésame',
      cipher: 'aes256-ctr',
      rounds: 1,
    });
    return { privateKey: pair.private, publicKey: pair.public };
  }

  test('is asked about once for all nodes and logins, and again after a wrong answer', async (context) => {
    const { connect, identityFile } = await setUp(context, lockedKey());
    const answers = ['wrong', 'sésame'];
    const askPassphrase = vi.fn(async () => answers.shift() ?? '');
    const { pool, host } = connect('', {}, { askPassphrase });
    await Promise.all(['a', 'b'].map((name) => outputOf(pool.host({ ...NODE, name }), ['true'])));
    await outputOf(host, ['true']);
    expect(askPassphrase.mock.calls).toEqual([[identityFile], [identityFile]]);
  });

  test('is not asked about for each node when the answers are wrong', async (context) => {
    const { connect } = await setUp(context, lockedKey());
    const askPassphrase = vi.fn(async () => 'wrong');
    const { pool } = connect('', {}, { askPassphrase });
    const errors = await Promise.all(['a', 'b'].map((name) => errorOf(pool.host({ ...NODE, name }).run(['true']))));
    expect(errors).toEqual([expect.any(UsageError), expect.any(UsageError)]);
    expect(askPassphrase).toHaveBeenCalledTimes(3);
  });

  test("fails at once without a terminal, and opens no window of the user's askpass", async (context) => {
    const { connect } = await setUp(context, lockedKey());
    vi.stubEnv('DISPLAY', ':0');
    vi.stubEnv('SSH_ASKPASS', 'cat');
    await expect(connect().host.run(['true'])).rejects.toThrow(/refused the SSH login.*\n.*ssh-add/);
  });
});

describe('nothing is left behind', () => {
  test('after the pool is closed', async (context) => {
    const { connect, home } = await setUp(context);
    const temporary = scratchDirectory();
    vi.stubEnv('TMPDIR', temporary);
    const { host, pool } = connect();
    await host.run(['true']);
    expect(processesWith(home.path('mark'))).toHaveLength(1);
    pool.close();
    await expect.poll(() => [...processesWith(home.path('mark')), ...processesWith(temporary)], SOON).toEqual([]);
    expect(readdirSync(temporary)).toEqual([]);
  });

  test.for(['logged in', 'logging in'])('after a SIGKILL while %s', async (when, context) => {
    const { connect, home, identityFile, server } = await setUp(context);
    connect(when === 'logging in' ? `ProxyCommand tail -f ${home.write('mark', '')}` : '');
    server.onExec = () => {};
    const temporary = scratchDirectory();
    const script = `
      const { SshPool } = await import('${new URL('../../../dist/clients/ssh/pool.js', import.meta.url).href}');
      await new SshPool(${JSON.stringify({ identityFile, port: server.port })}).host(${JSON.stringify(NODE)}).run(['hang']);`;
    const run = spawn(process.execPath, ['--input-type=module', '-e', script], {
      env: { ...process.env, TMPDIR: temporary },
    });
    onTestFinished(() => void run.kill('SIGKILL'));
    await expect.poll(() => processesWith(home.path('mark')), SOON).not.toEqual([]);
    if (when === 'logged in') await expect.poll(() => server.commands, SOON).toEqual(['hang']);
    run.kill('SIGKILL');
    await once(run, 'exit');
    await expect.poll(() => [...processesWith(home.path('mark')), ...processesWith(temporary)], SOON).toEqual([]);
    expect(readdirSync(temporary)).toEqual([]);
  });
});
