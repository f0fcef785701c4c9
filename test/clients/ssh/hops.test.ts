import { userInfo } from 'node:os';
import { describe, expect, test, vi } from 'vitest';
import { hopTo } from '../../../clients/ssh/hops.js';
import type { ServerAddresses } from '../../../clients/ssh/remote-host.js';
import { SshConfig } from '../../../clients/ssh/ssh-config.js';
import { UsageError } from '../../../model/util/errors.js';
import type { SshSettings } from '../../../model/settings/ssh-settings.js';
import { useHome } from '../../support/ssh.js';

const SERVER = { name: 'worker-0', ipv4: '203.0.113.5', ipv6: '2001:db8:1::/64', privateIp: '10.0.1.5' };

/** Only works out the way: nothing is connected to. */
function resolve(
  files: string | Buffer | Record<string, string>,
  settings: SshSettings = {},
  server: ServerAddresses = SERVER,
) {
  const home = useHome();
  const all = typeof files === 'string' || Buffer.isBuffer(files) ? { config: files } : files;
  for (const [name, text] of Object.entries(all)) home.write(name, text);
  vi.stubEnv('AGENT', '/run/agent');
  const notices: string[] = [];
  const hop = hopTo(server, {
    settings,
    config: new SshConfig(settings.configFile),
    notify: (text) => notices.push(text),
  });
  return { ...hop, notices, home };
}

describe('the address', () => {
  test('is IPv4, else IPv6, else the private one, as root on port 22', () => {
    expect(resolve({})).toMatchObject({ user: 'root', host: '203.0.113.5', port: 22, via: undefined });
    expect(resolve({}, {}, { ...SERVER, ipv4: '' }).host).toBe('2001:db8:1::1');
    expect(resolve({}, {}, { name: 'a', privateIp: '10.0.1.5' }).host).toBe('10.0.1.5');
    expect(() => resolve({}, {}, { name: 'a' })).toThrow('Set ssh.nodes.a.host');
  });

  test('is the private one behind the jump host of the settings', () => {
    const hop = resolve({}, { jumpHost: 'nat@198.51.100.1:2222', identityFile: '/key' });
    expect(hop).toMatchObject({
      host: '10.0.1.5',
      via: { user: 'nat', host: '198.51.100.1', port: 2222, identityFiles: ['/key'] },
    });
  });

  test("a node's own settings beat the common ones, and those beat the config", () => {
    const config = 'Host worker-0\n HostName elsewhere\n User config\n Port 1\n ProxyJump far\n IdentityFile /other';
    const nodes = { 'worker-0': { host: 'own', port: 3, jumpHost: 'none' } };
    expect(resolve(config, { user: 'common', port: 2, identityFile: '/key', jumpHost: 'near', nodes })).toMatchObject({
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
  ])('is matched by %s, and the first value counts', ([, header]) => {
    const config = `Host other\n User wrong\n${header}\n User admin\nHost *\n User late\n Port 2222\n`;
    expect(resolve(config)).toMatchObject({ host: '203.0.113.5', user: 'admin', port: 2222 });
  });

  test('a negated pattern excludes a server by any of its names', () => {
    expect(resolve('Host * !worker-0\n User wrong').user).toBe('root');
  });

  test('follows HostName, the key and host key files, the agent and their tokens', () => {
    const hop = resolve(
      'Host worker-*\n HostName %h.example.com\n IdentityFile "~/.ssh/my key-%r"\n IdentitiesOnly yes\n' +
        ' UserKnownHostsFile /a /b\n HostKeyAlias w\n IdentityAgent $AGENT\n StrictHostKeyChecking yes\n' +
        'Host *\n IdentityFile %d/.ssh/second\n GlobalKnownHostsFile none\n',
    );
    expect(hop).toMatchObject({
      host: 'worker-0.example.com',
      identityFiles: [hop.home.path('my key-root'), hop.home.path('second')],
      knownHostsFiles: ['/a', '/b', '/dev/null'],
      ...{ identitiesOnly: true, hostKeyName: 'w', agentSocket: '/run/agent', acceptsNewHostKey: false },
    });
  });

  test('follows Include in name order, under the block that holds it', () => {
    const hop = resolve({
      config: 'Include conf.d/*.conf missing\nPort 2\nHost other\n Include unrelated\n',
      'conf.d/b.conf': 'User second\nHost other\n',
      'conf.d/a.conf': 'Host worker-0\n User first\n',
      unrelated: 'Host *\n ProxyJump wrong\n',
    });
    expect(hop).toMatchObject({ user: 'first', port: 2, via: undefined });
    expect(() => resolve('Include config')).toThrow('includes itself');
  });

  test('follows chains of ProxyJump, and sends no jump host through itself', () => {
    const hop = resolve(
      'Host inner\n HostName 10.0.0.1\n User nat\nHost worker-0\n ProxyJump inner\nHost *\n ProxyJump outer:23',
    );
    expect(hop.via).toMatchObject({ user: 'nat', host: '10.0.0.1', via: { host: 'outer', port: 23, via: undefined } });
    expect(hop.via?.via?.user).toBe(userInfo().username);
  });

  const TIDY = 'Host worker-0\n  User admin\n  Port 2222\n';
  test.for([
    ['CRLF and a BOM', `\ufeff${TIDY.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\ufeff${TIDY}`, 'utf16le')],
    ['other case, = and tabs', 'HOST=Worker-0\n\tuser = admin\n\tPORT\t2222'],
    ['comments and trailing space', "# it's mine\nHost worker-0 # new\n\n  User admin \n  Port 2222 # not 22\n"],
    ['commands with quotes for other hosts', `Host x\n  ProxyCommand sh -c "nc %h %p # '"\n  SetEnv A="b c"\n${TIDY}`],
  ] as const)('reads a file with %s', ([, text]) => {
    expect(resolve(text)).toMatchObject({ user: 'admin', port: 2222 });
  });

  test('names what it cannot follow, but only where that applies', () => {
    expect(() => resolve('Host *\n ProxyCommand nc %h %p')).toThrow(/reaches worker-0 with ProxyCommand/);
    expect(resolve('Host *\n ProxyCommand nc %h %p', { jumpHost: 'none' }).via).toBeUndefined();
    expect(
      resolve('Host x\n CertificateFile c\nMatch host x exec true\n User a\nHost *\n Compression yes').notices,
    ).toEqual([]);
    const hop = resolve('CertificateFile c\nMatch exec "test -e /x"\n User wrong');
    expect(hop.user).toBe('root');
    expect(hop.notices).toEqual([
      expect.stringContaining('CertificateFile in'),
      expect.stringContaining('A Match block'),
    ]);
  });

  test('a bad value or a missing file is a usage error', () => {
    expect(() => resolve('Port ssh')).toThrow(/Port in .*config is "ssh"/);
    expect(() => resolve({}, { configFile: '/nonexistent' })).toThrow(UsageError);
  });
});
