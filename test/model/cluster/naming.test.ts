import { expect, test } from 'vitest';
import { nameNodes } from '../../../model/cluster/naming.js';

test.each([
  [['prod-cp-0'], ['prod-worker-10', 'prod-worker-2'], 'prod: cp/0 worker/2 worker/10'],
  [['k3s-control-plane-fsn1-abc'], ['k3s-agent-small-xyz'], 'k3s: control-plane-fsn1/abc agent-small/xyz'],
  [['master'], ['Node01', 'node02'], 'cluster: master/0 node/01 node/02'],
  [['eu-prod-1'], ['eu-prod-2', 'eu-prod-3'], 'eu-prod: control-plane/1 worker/2 worker/3'],
  [['node1'], ['node2'], 'cluster: node/1 node-worker/2'],
  [['a.example.com'], ['b-1', 'b.1'], 'cluster: a-example/com b/1 b/0'],
  [['home-server-1'], [], 'home: server/1'],
])('control planes %j and workers %j are named %s', (controlPlanes, workers, expected) => {
  const { cluster, slots } = nameNodes([
    ...workers.map((name) => ({ role: 'worker' as const, server: { name } })),
    ...controlPlanes.map((name) => ({ role: 'control-plane' as const, server: { name } })),
  ]);
  expect(`${cluster}: ${slots.map(({ pool, key }) => `${pool}/${key}`).join(' ')}`).toBe(expected);
});
