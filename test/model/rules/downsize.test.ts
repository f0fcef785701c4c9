import { expect, test } from 'vitest';
import type { Pod } from '../../../model/kube/objects.js';
import { downsizeConcerns } from '../../../model/rules/downsize.js';
import { HOSTNAME, messages, node, ownedBy, pod, requesting, verdicts, view } from '../../support/kube-objects.js';

const GIB = 2 ** 30;
const status = { capacity: { cpu: '4', memory: '8Gi' }, allocatable: { cpu: '3700m', memory: '6Gi', pods: '110' } };
const nodes = [node('a', { status }), node('b', { status })];
const HALF = { cores: 2, memoryBytes: 4 * GIB };
const big = requesting({ memory: '3Gi' });

function shrinking(pods: Pod[], capacityAfter = HALF, podSelector?: string) {
  return downsizeConcerns(view({ nodes, pods }), [{ nodeName: 'a', capacityAfter }], { podSelector }).flat();
}

test('a pod that moves to a node with room need not fit', () => {
  expect(shrinking([pod('web-1', 'a', { spec: big })])).toEqual([]);
});

test('a pod that the drain deletes for good need not fit', () => {
  const full = pod('db-1', 'b', { spec: requesting({ memory: '6Gi' }) });
  expect(shrinking([pod('bare', 'a', { spec: big, metadata: { ownerReferences: [] } }), full])).toEqual([]);
});

test('a pod that must come back, or never leaves, has to fit', () => {
  const cases = [
    shrinking([pod('web-1', 'a', { spec: { ...big, nodeSelector: { [HOSTNAME]: 'a' } } })]),
    shrinking([pod('web-1', 'a', { spec: big }), pod('db-1', 'b', { spec: requesting({ memory: '4Gi' }) })]),
    shrinking([pod('web-1', 'a', { spec: big, metadata: ownedBy('DaemonSet', 'web') })]),
    shrinking([pod('web-1', 'a', { spec: big })], HALF, 'app!=web'),
  ];
  const message = 'The pods that cannot leave a request 3 GiB of memory, and it would have 2 GiB for them: app/web-1.';
  expect(cases.map(messages)).toEqual(cases.map(() => [message]));
});

test('a pool that is too small only once all of it has shrunk is refused before the first node', () => {
  const cluster = view({ nodes, pods: [pod('web-1', 'a', { spec: big })] });
  const turns = ['a', 'b'].map((nodeName) => ({ nodeName, capacityAfter: HALF }));
  expect(downsizeConcerns(cluster, turns).map(verdicts)).toEqual([[], ['refusal pods-too-big']]);
});

test('the node may be exactly big enough, and must hold its reservations', () => {
  const pods = [
    pod('web-1', 'a', { spec: { ...requesting({ cpu: '1700m', memory: '1Gi' }), nodeSelector: { [HOSTNAME]: 'a' } } }),
  ];
  expect(shrinking(pods, { cores: 2, memoryBytes: 3 * GIB })).toEqual([]);
  expect(messages(shrinking(pods, { cores: 1, memoryBytes: 1.9 * GIB }))).toEqual([
    'The pods that cannot leave a request 1700m of cpu, and it would have 700m for them: app/web-1.',
    'a reserves 2 GiB of memory and would have only 1.9 GiB: its kubelet would not start.',
  ]);
});
