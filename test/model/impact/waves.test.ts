import { expect, test } from 'vitest';
import type { ClusterView } from '../../../model/kube/view.js';
import { chooseWave } from '../../../model/impact/waves.js';
import { budget, database, longhorn, node, ownedBy, pod, requesting, view } from '../../support/kube-objects.js';

const NAMES = ['a', 'b', 'c', 'd', 'e'];
const replica = (name: string, nodeName: string, spec?: object) =>
  pod(name, nodeName, { metadata: ownedBy('ReplicaSet', name.replace(/-\d$/, '')), spec });
const waveIn = (parts: Partial<ClusterView>, most = 3) =>
  chooseWave(view({ nodes: NAMES.map((name) => node(name)), ...parts }), NAMES, most, {});

test('a wave has the first nodes, up to its size', () => {
  expect(waveIn({})).toEqual(['a', 'b', 'c']);
  expect(waveIn({}, 1)).toEqual(['a']);
});

test.each<[string, Partial<ClusterView>]>([
  ['instances of one database', database(['a', 'b', 'e'])],
  ['pods of one StatefulSet', { pods: [pod('queue-0', 'a'), pod('queue-1', 'b'), pod('queue-2', 'e')] }],
  ['replicas of one Longhorn volume', longhorn(['a', 'b', 'e'])],
  ['all the ready pods of a Deployment', { pods: [replica('web-1', 'a'), replica('web-2', 'b')] }],
])('two nodes with %s do not go together', (_, parts) => {
  expect(waveIn(parts)).toEqual(['a', 'c', 'd']);
});

test('a wave is made smaller if the other nodes have no room for its pods', () => {
  const pods = ['a', 'b', 'c', 'd'].map((name) => replica(`${name}-1`, name, requesting({ memory: '3Gi' })));
  expect(waveIn({ pods })).toEqual(['a']);
});

test('pods that are down until their nodes return may not use up a budget', () => {
  const pinned = (index: number, name: string) =>
    replica(`web-${index}`, name, { nodeSelector: { 'kubernetes.io/hostname': name } });
  const pods = ['a', 'b', 'e'].map((name, index) => pinned(index, name));
  expect(waveIn({ pods })).toEqual(['a', 'b', 'c']);
  expect(waveIn({ pods, budgets: [budget('web', { minAvailable: 2 })] })).toEqual(['a', 'c', 'd']);
});

test('pods that tolerate a cordon may not use up a budget, since they can land on another node of the wave', () => {
  const tolerant = { tolerations: [{ operator: 'Exists' }] };
  const pods = ['a', 'b', 'e'].map((name, index) => replica(`web-${index}`, name, tolerant));
  expect(waveIn({ pods, budgets: [budget('web', { minAvailable: 2 })] })).toEqual(['a', 'c', 'd']);
});
