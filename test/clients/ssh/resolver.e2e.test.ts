import { execFileSync } from 'node:child_process';
import { homedir, userInfo } from 'node:os';
import { describe, expect, test, vi, type TestContext } from 'vitest';
import type { Hop } from '../../../clients/ssh/hop.js';
import { Hops } from '../../../clients/ssh/hops.js';
import { Resolver } from '../../../clients/ssh/resolver.js';
import { Shells } from '../../../clients/ssh/shells.js';
import { dumpOf } from '../../../clients/ssh/ssh-dump.js';
import { findProgram } from '../../../clients/workstation/program.js';
import { skipHostTest } from '../../support/host.js';
import { processesWith, useHome } from '../../support/ssh.js';

const SERVER = { name: 'worker-0', ipv4: '203.0.113.5', privateIp: '10.0.1.5' };
const NODE = 'Host worker-0\n HostName 203.0.113.5\n';
const BASTION = 'Host bastion\n HostName 198.51.100.1\n User nat\n Port 2200\n IdentityFile /keys/jump\n';
const INCLUDED = {
  'conf.d/10-node': `${NODE} User included\n`,
  'conf.d/20-all': 'Host *\n User late\n Port 2020\n',
  'with space': 'Port 2021\n',
};

/** A name, the config, and what one types after `ssh` if that is not the server's name. */
type Case = [name: string, config: string, typed?: string];

/** These are read alike with the ssh program and without. */
const PLAIN: Case[] = [
  ['nothing', '', '203.0.113.5'],
  ['a block for the name', `${NODE} User admin\n Port 2222\n IdentityFile ~/.ssh/cluster\n`],
  ['a block for the address', 'Host 203.0.113.*\n User admin\n Port 2222\n', '203.0.113.5'],
  ['an alias', 'Host w0\n HostName 203.0.113.5\n User admin\n', 'w0'],
  ['an alias for the private address', `Host w0\n HostName 10.0.1.5\n ProxyJump bastion\n${BASTION}`, 'w0'],
  ['another alias with the same HostName, first', `Host git\n HostName 203.0.113.5\n User git\n Port 2\n${NODE}`],
  ['another alias with the same HostName, last', `${NODE}Host git\n HostName 203.0.113.5\n IdentityFile /git\n`],
  ['several patterns', 'Host cp-* worker-?\n HostName %h.example.com\n User admin\n'],
  ['a negated pattern', `Host * !worker-0\n User wrong\n${NODE}`],
  ['Host * first', `Host *\n User alice\n${NODE} User admin\n`],
  ['Host * last', `${NODE} User admin\nHost *\n User alice\n Port 2222\n`],
  ['Host * alone', 'Host *\n User alice\n', '203.0.113.5'],
  ['settings before any block', `User alice\nPort 2222\n${NODE}`],
  ['=, tabs and other case', 'HOST=worker-0\n\thostname = 203.0.113.5\n\tUSER\tadmin\n'],
  ['CRLF', `${NODE} User admin\n`.replaceAll('\n', '\r\n')],
  ['comments after values', 'Host worker-0 # new\n HostName 203.0.113.5 # public\n Port 2222 # not 22\n'],
  ['# inside a word', `${NODE} IdentityFile /keys/a#1\n User a#b\n`],
  ['# inside quotes', `${NODE} IdentityFile "/keys/a #1"\n`],
  ['an apostrophe in a comment', `# it's mine\n${NODE} User admin # Bob's\n`],
  ['double quotes', 'Host "worker-0"\n HostName "203.0.113.5"\n IdentityFile "~/.ssh/my key"\n'],
  ['single quotes', `${NODE} User 'admin'\n IdentityFile '~/.ssh/my key'\n`],
  ['quotes in the middle of a word', `${NODE} IdentityFile ~/.ssh/"my key".pem\n`],
  ['an agent in single quotes', `${NODE} IdentityAgent '~/Library/Group Containers/agent.sock'\n`],
  ['an agent with an escaped space', `${NODE} IdentityAgent ~/Library/Group\\ Containers/agent.sock\n`],
  ['an agent in a variable', `${NODE} IdentityAgent \${AGENTS}/agent-%r.sock\n`],
  ['no agent', `${NODE} IdentityAgent none\n`],
  ['keys that add up', `${NODE} IdentityFile /a\n IdentitiesOnly yes\nHost *\n IdentityFile /b\n`],
  ['a certificate', `${NODE} IdentityFile /a\n CertificateFile "/a cert"\n`],
  ['a token', `${NODE} PKCS11Provider /usr/lib/opensc-pkcs11.so\n`],
  ['HostKeyAlias', `${NODE} Port 2222\n HostKeyAlias Prod-Worker\n`],
  ['several known_hosts files', `${NODE} UserKnownHostsFile ~/.ssh/a /b/%h\n StrictHostKeyChecking yes\n`],
  ['known_hosts with a space', `${NODE} UserKnownHostsFile "/my hosts"\n StrictHostKeyChecking accept-new\n`],
  ['Include with a wildcard', 'Include conf.d/*\n'],
  ['Include in a block', `${NODE} Include "with space" missing\nHost other\n Include conf.d/20-all\n`],
  ['Match host', `${NODE}Match host 203.0.113.*\n User admin\n`],
  ['Match originalhost', `${NODE}Match originalhost cp-*,worker-*\n Port 2222\nMatch all\n Port 1\n`],
  ['ProxyJump by alias', `${NODE} ProxyJump bastion\n${BASTION}`],
  ['ProxyJump with a user and port', `${NODE} ProxyJump ssh://me@bastion:23 # office\n${BASTION}`],
  ['ProxyJump with %r', `${NODE} User admin\n ProxyJump %r@bastion\n${BASTION}`],
  ['ProxyJump to IPv6', `${NODE} ProxyJump me@[2001:db8::1]:23\n`],
  ['ProxyJump none', `${NODE} ProxyJump none\nHost *\n ProxyJump bastion\n`],
  ['ProxyCommand', `${NODE} ProxyCommand sh -c "nc %h %p # '"\n`],
  ['ProxyCommand before ProxyJump', `${NODE} ProxyCommand tunnel %n\nHost *\n ProxyJump bastion\n`],
  ['ProxyJump before ProxyCommand', `${NODE} ProxyJump bastion\nHost worker-*\n ProxyCommand tunnel %n\n`],
  ['ProxyCommand by name', 'Host worker-*\n ProxyCommand cloudflared access ssh --hostname %h\n'],
];

const BY_PROGRAM: Case[] = [
  ['Match final before the block', `Match final\n User late\n${NODE} User admin\n`],
  ['Match final host', `${NODE}Match final host 203.0.113.5\n User admin\n`],
  ['a block for the address beside the name', `${NODE}Host 203.0.113.*\n Port 2222\n`],
  ['the same after Match final', `${NODE}Host 203.0.113.*\n Port 2222\nMatch final all\n Compression yes\n`],
  ['Match host with the name of a block that has a HostName', `${NODE}Match host worker-0\n User wrong\n`],
  ['Match exec that holds', `${NODE}Match exec "test %n = worker-0"\n User admin\n`],
  ['Match exec that does not', `${NODE}Match exec false\n User wrong\nMatch !exec false\n Port 2222\n`],
  ['Match exec that picks the way', `Match originalhost worker-* !exec false\n ProxyJump bastion\n${NODE}${BASTION}`],
  ['Match user', `${NODE} User admin\nMatch user admin\n IdentityFile /admin\nMatch user git\n Port 1\n`],
  ['Match localuser', `${NODE}Match localuser ${userInfo().username}\n User admin\n`],
  ['Match canonical', `CanonicalizeHostname yes\n${NODE}Match canonical\n Port 2222\n`],
];

function requireSsh(context: TestContext): string {
  return findProgram('ssh') ?? skipHostTest(context, 'needs ssh');
}

/** Read apart from the product. Where the config names no user, it is `defaultUser`. */
function bySsh(file: string, args: string[], defaultUser: string): object {
  const dump = (config: string, more: string[] = []) =>
    execFileSync('ssh', ['-G', '-T', '-F', config, ...more, ...args], { encoding: 'utf8' }).split('\n');
  const valuesIn = (lines: string[], keyword: string) =>
    lines.filter((line) => line.startsWith(`${keyword} `)).map((line) => line.slice(keyword.length + 1));
  let lines = dump(file);
  if (valuesIn(lines, 'user')[0] === userInfo().username) lines = dump(file, ['-l', defaultUser]);
  const one = (keyword: string) => valuesIn(lines, keyword)[0];
  const inHome = (path: string) => path.replace(/^~/, homedir()).replaceAll(`${userInfo().homedir}/`, `${homedir()}/`);
  const keys = valuesIn(lines, 'identityfile');
  const [user = '', host, port, agent] = ['user', 'hostname', 'port', 'identityagent'].map(one);
  const jump = one('proxyjump')?.replace('%r', user);
  return {
    ...{ user, host, port: Number(port) },
    identityFiles: keys.includes('~/.ssh/id_rsa') ? [] : keys.map(inHome),
    identitiesOnly: one('identitiesonly') === 'yes',
    certificateFiles: valuesIn(lines, 'certificatefile'),
    agentSocket: agent === 'none' ? undefined : inHome(agent ?? '/agents/default'),
    hostKeyName: one('hostkeyalias') ?? (port === '22' ? host : `[${host}]:${port}`),
    knownHosts: inHome(`${one('userknownhostsfile')} ${one('globalknownhostsfile')}`),
    acceptsNewHostKey: one('stricthostkeychecking') !== 'true',
    proxyCommand: one('proxycommand'),
    token: one('pkcs11provider'),
    via: jump && bySsh(file, jumpArgs(jump), userInfo().username),
  };
}

function jumpArgs(jump: string): string[] {
  const [, user, host = '', port] = /^(?:(.*)@)?\[?(.*?)\]?(?::(\d+))?$/.exec(jump) ?? [];
  return [...(user ? ['-l', user] : []), ...(port ? ['-p', port] : []), host];
}

function comparable(hop: Hop): object {
  const { user, host, port, identityFiles, identitiesOnly, certificateFiles, agentSocket, hostKeyName } = hop;
  return {
    ...{ user, host, port, identityFiles, identitiesOnly, certificateFiles, agentSocket, hostKeyName },
    knownHosts: hop.knownHostsFiles.join(' '),
    acceptsNewHostKey: hop.acceptsNewHostKey,
    proxyCommand: hop.forProgram.proxycommand,
    token: hop.forProgram.pkcs11provider,
    via: hop.via && comparable(hop.via),
  };
}

/** Nothing is connected to. */
async function compare([, config, typed = SERVER.name]: Case, programs: (string | undefined)[]): Promise<void> {
  const home = useHome();
  for (const [name, text] of Object.entries(INCLUDED)) home.write(name, text);
  const file = home.write('config', config);
  vi.stubEnv('AGENTS', '/agents');
  vi.stubEnv('SSH_AUTH_SOCK', '/agents/default');
  const expected = bySsh(file, [typed], 'root');
  for (const program of programs) {
    const hops = new Hops({}, new Resolver(program, undefined, (notice) => expect.unreachable(notice)));
    expect(comparable((await hops.waysTo(SERVER)).usual), `with ${program ?? 'no ssh'}`).toEqual(expected);
  }
}

describe('our settings are those of ssh -G', () => {
  test.for(PLAIN)('for %s', (each, context) => compare(each, [requireSsh(context), undefined]));
  test.for(BY_PROGRAM)('for %s', (each, context) => compare(each, [requireSsh(context)]));
});

test('a config that ssh rejects is read by its plain rules, with a notice', async (context) => {
  useHome().write('config', `NoSuchKeyword yes\n${NODE} User admin\n`);
  const notices: string[] = [];
  const hops = new Hops({}, new Resolver(requireSsh(context), undefined, (text) => notices.push(text)));
  expect((await hops.waysTo(SERVER)).usual.user).toBe('admin');
  expect(notices).toEqual([expect.stringMatching(/cannot read its configuration .*nosuchkeyword/)]);
});

test('a Match exec that hangs is given up, and ended', async (context) => {
  const home = useHome();
  const file = home.write('config', `Match exec "tail -f ${home.write('waited-on', '')}"\n User admin\n`);
  await expect(dumpOf(new Shells(), requireSsh(context), ['-F', file, 'worker-0'], 500)).rejects.toThrow(
    'Look for a Match exec',
  );
  await expect.poll(() => processesWith(home.path('waited-on')), { timeout: 20_000 }).toEqual([]);
});
