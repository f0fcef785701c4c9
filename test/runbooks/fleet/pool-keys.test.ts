import { expect, test } from 'vitest';
import { poolKeyAt } from '../../../inspector/servers.js';
import { withDistinctPools } from '../../../runbooks/fleet/pool-keys.js';

const keysOf = (...addresses: string[]) =>
  withDistinctPools(addresses.map((address) => ({ address, poolKey: poolKeyAt(address) }))).map(
    ({ poolKey }) => poolKey,
  );

test('two calls of one module are two pools', () => {
  expect(keysOf('module.cp.hcloud_server.node[0]', 'module.web.hcloud_server.node[0]')).toEqual(['cp/0', 'web/0']);
});

test('a call with several pools names each after both', () => {
  const addresses = ['a', 'b'].flatMap((call) =>
    ['cp', 'web'].map((pool) => `module.${call}.hcloud_server.${pool}[0]`),
  );
  expect(keysOf(...addresses)).toEqual(['a.cp/0', 'a.web/0', 'b.cp/0', 'b.web/0']);
});

test('a name that only one pool has stays', () => {
  expect(keysOf('module.k3s.hcloud_server.cp[0]', 'module.k3s.hcloud_server.web[0]')).toEqual(['cp/0', 'web/0']);
});
