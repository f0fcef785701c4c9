import { expect, test } from 'vitest';
import { parseJumpHosts, sshSettingsSchema } from '../../../model/settings/ssh-settings.js';

test.for([
  ['bastion', [{ host: 'bastion' }]],
  ['nat-router@203.0.113.7:2222', [{ user: 'nat-router', host: '203.0.113.7', port: 2222 }]],
  ['me@corp@[2001:db8::1]:22', [{ user: 'me@corp', host: '2001:db8::1', port: 22 }]],
  ['ssh://a, b:23', [{ host: 'a' }, { host: 'b', port: 23 }]],
  ['none', []],
] as const)('reads the jump host %s', ([text, hops]) => {
  expect(parseJumpHosts(text)).toEqual(hops);
});

test.for(['', 'a b', 'host:0', 'host:70000', 'host:ssh', 'user@', '2001:db8::1', 'a,'])(
  'refuses the jump host "%s"',
  (jumpHost) => {
    expect(sshSettingsSchema.safeParse({ jumpHost }).error?.issues[0]?.message).toContain('[user@]host[:port]');
  },
);

test('refuses unknown keys, and a port or user inside a host', () => {
  const accepts = (node: object) => sshSettingsSchema.safeParse({ nodes: { a: node } }).success;
  expect([{ host: '2001:db8::1' }, { host: 'a.example', port: 22 }].map(accepts)).toEqual([true, true]);
  expect([{ hostname: 'a' }, { host: 'a:22' }, { host: 'root@a' }, { port: 0 }].filter(accepts)).toEqual([]);
});
