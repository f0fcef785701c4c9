import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseCluster } from '../../../model/cluster/config.js';
import { bootstrapNode, clusterNodes } from '../../../model/cluster/nodes.js';
import { clusterYaml, workers } from '../../support/cluster-yaml.js';

const nodesOf = (text: string) => clusterNodes(parseCluster(text));

test('names and addresses are what running clusters already have', () => {
  const nodes = nodesOf(clusterYaml({ 'worker-nbg1': workers({ nodes: { 0: {}, 12: {}, db: {} } }) }));
  expect(nodes.map(({ name, address, privateIp }) => `${name} ${address} ${privateIp}`)).toMatchInlineSnapshot(`
    [
      "prod-control-plane-0 hcloud_server.control-plane_0 10.0.248.10",
      "prod-worker-nbg1-0 hcloud_server.worker-nbg1_0 10.0.122.10",
      "prod-worker-nbg1-12 hcloud_server.worker-nbg1_12 10.0.122.22",
      "prod-worker-nbg1-db hcloud_server.worker-nbg1_db 10.0.122.104",
    ]
  `);
});

test.each([0, 1, 11])('a count of %i gives that many nodes', (count) => {
  const nodes = nodesOf(clusterYaml({ 'worker-nbg1': workers({ count }) }));
  expect(nodes.filter(({ role }) => role === 'worker')).toHaveLength(count);
});

test("a node's own settings beat its pool's, false included", () => {
  const own = { serverType: 'cax21', keepDisk: false, labels: { b: '2' } };
  const pool = workers({ keepDisk: true, labels: { a: '1' }, nodes: { 0: own, 1: {} } });
  expect(nodesOf(clusterYaml({ 'worker-nbg1': pool })).slice(1)).toMatchObject([
    { serverType: 'cax21', keepDisk: false, labels: { a: '1', b: '2' } },
    { serverType: 'cax11', keepDisk: true, labels: { a: '1' } },
  ]);
});

test('no choice or order of other pools and keys changes a node', () => {
  const keys = ['0', '1', '2', '10', '244', 'db', 'gpu-a'];
  const poolOf = (some: string[]) => workers({ nodes: Object.fromEntries(some.map((key) => [key, {}])) });
  const all = nodesOf(clusterYaml({ a: poolOf(keys), b: poolOf(keys), c: poolOf(keys) }));
  const subset = fc.tuple(fc.shuffledSubarray(['a', 'b', 'c']), fc.shuffledSubarray(keys));
  fc.assert(
    fc.property(subset, ([pools, some]) => {
      const nodes = nodesOf(clusterYaml(Object.fromEntries(pools.map((pool) => [pool, poolOf(some)]))));
      expect(all).toEqual(expect.arrayContaining(nodes));
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('key "0" starts etcd wherever it is listed, unless another is named', () => {
  const pools = { 'control-plane': { role: 'control-plane', serverType: 'cax11', nodes: { a: {}, 1: {}, 0: {} } } };
  expect(bootstrapNode(parseCluster(clusterYaml(pools)))?.key).toBe('0');
  expect(bootstrapNode(parseCluster(clusterYaml(pools, { bootstrapNode: 'control-plane/a' })))?.key).toBe('a');
});
