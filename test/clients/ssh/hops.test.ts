import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { Hops } from '../../../clients/ssh/hops.js';
import type { ServerAddresses } from '../../../clients/ssh/remote-host.js';
import { Resolver } from '../../../clients/ssh/resolver.js';
import { findProgram } from '../../../clients/workstation/program.js';
import { UsageError } from '../../../model/util/errors.js';
import type { SshSettings } from '../../../model/settings/ssh-settings.js';
import { useHome } from '../../support/ssh.js';

const SERVER = { name: 'worker-0', ipv4: '203.0.113.5', ipv6: '2001:db8:1::/64', privateIp: '10.0.1.5' };

describe.for([...new Set([findProgram('ssh'), undefined])])('with the ssh program %s', (program) => {
  /** Only works out the way: nothing is connected to. */
  async function resolve(
    files: string | Buffer | Record<string, string>,
    settings: SshSettings = {},
    server: ServerAddresses = SERVER,
  ) {
    const home = useHome();
    const all = typeof files === 'string' || Buffer.isBuffer(files) ? { config: files } : files;
    for (const [name, text] of Object.entries(all)) home.write(name, text);
    vi.stubEnv('AGENT', '/run/agent');
    const notices: string[] = [];
    const hops = new Hops(settings, new Resolver(program, settings.configFile, (text) => notices.push(text)));
    const { usual } = await hops.waysTo(server);
    return { ...usual, route: await hops.routeOf(usual), notices, home };
  }

  describe('the address', () => {
    test('is IPv4, else IPv6, else the private one, as root on port 22', async () => {
      expect(await resolve({})).toMatchObject({ user: 'root', host: '203.0.113.5', port: 22, via: undefined });
      expect((await resolve({}, {}, { ...SERVER, ipv4: '' })).host).toBe('2001:db8:1::1');
      expect((await resolve({}, {}, { name: 'a', privateIp: '10.0.1.5' })).host).toBe('10.0.1.5');
      await expect(resolve({}, {}, { name: 'a' })).rejects.toThrow('Set ssh.nodes.a.host');
    });

    test('is the private one behind the jump host of the settings', async () => {
      const hop = await resolve({}, { jumpHost: 'nat@198.51.100.1:2222', identityFile: '/key' });
      expect(hop).toMatchObject({
        host: '10.0.1.5',
        via: { user: 'nat', host: '198.51.100.1', port: 2222, identityFiles: ['/key'] },
      });
    });

    test("a node's own settings beat the common ones, and those beat the config", async () => {
      const config = 'Host worker-0\n HostName elsewhere\n User config\n Port 1\n ProxyJump far\n IdentityFile /other';
      const nodes = { 'worker-0': { host: 'own', port: 3, jumpHost: 'none' } };
      expect(
        await resolve(config, { user: 'common', port: 2, identityFile: '/key', jumpHost: 'near', nodes }),
      ).toMatchObject({
        ...{ host: 'own', user: 'common', port: 3, via: undefined },
        ...{ identityFiles: ['/key'], identitiesOnly: true, hostKeyName: '[own]:3' },
      });
    });
  });

  describe('~/.ssh/config', () => {
    test.for([
      ['the server name', 'Host cp-* worker-?'],
      ['the address', 'Host 203.0.113.*'],
      ['an alias for the address', 'Host prod1\n HostName 203.0.113.5'],
      ['Match host', 'Match host cp-*,worker-*'],
    ])('is matched by %s, and the first value counts', async ([, header]) => {
      const config = `Host other\n User wrong\n${header}\n User admin\nHost *\n User late\n Port 2222\n`;
      expect(await resolve(config)).toMatchObject({ host: '203.0.113.5', user: 'admin', port: 2222 });
    });

    test('a negated pattern excludes a server by any of its names', async () => {
      expect((await resolve('Host * !worker-0\n User wrong')).user).toBe('root');
    });

    test('follows HostName, the key and host key files, the agent and their tokens', async () => {
      const hop = await resolve(
        'Host worker-*\n HostName %h.example.com\n IdentityFile "~/.ssh/my key-%r"\n IdentitiesOnly yes\n' +
          ' UserKnownHostsFile /a /b\n HostKeyAlias w\n IdentityAgent $AGENT\n StrictHostKeyChecking yes\n' +
          'Host *\n IdentityFile %d/.ssh/second\n GlobalKnownHostsFile none\n',
      );
      expect(hop).toMatchObject({
        host: 'worker-0.example.com',
        identityFiles: [hop.home.path('my key-root'), hop.home.path('second')],
        knownHostsFiles: ['/a', '/b'],
        ...{ identitiesOnly: true, hostKeyName: 'w', agentSocket: '/run/agent', acceptsNewHostKey: false },
      });
    });

    test('follows Include in name order, under the block that holds it', async () => {
      const hop = await resolve({
        config: 'Include conf.d/*.conf missing\nPort 2\nHost other\n Include unrelated\n',
        'conf.d/b.conf': 'User second\nHost other\n',
        'conf.d/a.conf': 'Host worker-0\n User first\n',
        unrelated: 'Host *\n ProxyJump wrong\n',
      });
      expect(hop).toMatchObject({ user: 'first', port: 2, via: undefined });
      await expect(resolve('Include config')).rejects.toThrow('includes itself');
    });

    test('follows chains of ProxyJump, and sends no jump host through itself', async () => {
      const hop = await resolve(
        'Host inner\n HostName 10.0.0.1\n User nat\nHost worker-0\n ProxyJump inner\nHost *\n ProxyJump outer:23',
      );
      expect(hop.via).toMatchObject({
        user: 'nat',
        host: '10.0.0.1',
        via: { host: 'outer', port: 23, via: undefined },
      });
      expect(hop.via?.via?.user).toBe(userInfo().username);
    });

    const TIDY = 'Host worker-0\n  User admin\n  Port 2222\n';
    test.for([
      ['CRLF and a BOM', `\ufeff${TIDY.replaceAll('\n', '\r\n')}`],
      ['UTF-16', Buffer.from(`\ufeff${TIDY}`, 'utf16le')],
      ['other case, = and tabs', 'HOST=Worker-0\n\tuser = admin\n\tPORT\t2222'],
      ['comments and trailing space', "# it's mine\nHost worker-0 # new\n\n  User admin \n  Port 2222 # not 22\n"],
      [
        'commands with quotes for other hosts',
        `Host x\n  ProxyCommand sh -c "nc %h %p # '"\n  SetEnv A="b c"\n${TIDY}`,
      ],
    ] as const)('reads a file with %s', async ([, text]) => {
      expect(await resolve(text)).toMatchObject({ user: 'admin', port: 2222 });
    });

    test('a name with a block of its own takes nothing from another alias of its address', async () => {
      const config = 'Host git\n HostName 203.0.113.5\n User git\n Port 2222\nHost worker-0\n HostName 203.0.113.5\n';
      expect(await resolve(config)).toMatchObject({ user: 'root', port: 22 });
      const own = config.replace(/HostName \S+\n$/, 'User admin');
      expect(await resolve(own)).toMatchObject({ host: '203.0.113.5', user: 'admin', port: 22 });
    });

    test("a node's own host beats the HostName of its name, also where a block is about that host", async () => {
      const config = 'Host worker-0\n HostName elsewhere\n User admin\nHost 100.64.*\n Port 2\n';
      const hop = await resolve(config, { nodes: { 'worker-0': { host: '100.64.0.5' } } });
      expect(hop).toMatchObject({ host: '100.64.0.5', user: 'admin', port: 2 });
    });

    test('a name without a HostName adds up the blocks of its name, alias and address', async () => {
      const hop = await resolve(
        'Host 10.0.*\n Port 2\n IdentityFile /a\nHost worker-*\n User admin\n Port 3\n IdentityFile /b\n' +
          'Host w\n HostName 10.0.1.5\n ProxyJump nat\n',
      );
      expect(hop).toMatchObject({ host: '10.0.1.5', user: 'admin', port: 2, via: { host: 'nat' } });
      expect(hop.identityFiles).toEqual(['/a', '/b']);
    });

    test('a ProxyCommand gets the name if it was written for that, and else the address', async () => {
      expect((await resolve('Host worker-*\n ProxyCommand tunnel %h')).host).toBe('worker-0');
      expect((await resolve('Host worker-*\n User a\nHost *\n ProxyCommand socks %h')).host).toBe('203.0.113.5');
      expect(
        (await resolve('Host *\n ProxyCommand socks %h', { jumpHost: 'none' })).forProgram.proxycommand,
      ).toBeUndefined();
    });

    test.for(['ssh -W %h:%p cp', 'exec /usr/bin/ssh -qi key -l me cp -W [%h]:%p', 'ssh -o "A b" me@cp nc -p 1 %h %p'])(
      'the jump host of `ProxyCommand %s` is on the route',
      async (command) => {
        const { route } = await resolve(`Host cp\n HostName 203.0.113.9\nHost worker-0\n ProxyCommand ${command}`);
        expect(route.jumpHosts).toMatchObject([{ host: '203.0.113.9', port: 22 }]);
      },
    );

    test('a Match exec is decided by ssh, or else named as having no effect', async () => {
      const { user, notices } = await resolve('Match exec "exit 0"\n User admin');
      expect([user, notices]).toEqual(program ? ['admin', []] : ['root', [expect.stringContaining('A Match block')]]);
    });

    test('keys and host keys are looked for under $HOME, also where passwd has another home', async () => {
      const hop = await resolve(
        'UserKnownHostsFile ~/.ssh/%h "%d/.ssh/b c"\nIdentityAgent ~/.ssh/agent\nHostName node',
      );
      expect(hop.knownHostsFiles.slice(0, 2)).toEqual([hop.home.path('node'), hop.home.path('b c')]);
      expect(hop.agentSocket).toBe(hop.home.path('agent'));
      expect((await resolve({})).knownHostsFiles[0]).toBe(join(homedir(), '.ssh/known_hosts'));
    });

    test('a bad value or a missing file is a usage error', async () => {
      await expect(resolve('Port 99999')).rejects.toThrow(/Port in .*config is "99999"/);
      await expect(resolve({}, { configFile: '/nonexistent' })).rejects.toThrow(UsageError);
    });
  });
});
