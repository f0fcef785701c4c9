import { expect, test } from 'vitest';
import { leftEmpty } from '../../../model/impact/left-empty.js';
import { Witness } from '../../../model/impact/witness.js';
import type { Pod } from '../../../model/kube/objects.js';
import { node, NOW, ownedBy, pod, UNREADY, view } from '../../support/kube-objects.js';

const at = (seconds: number) => new Date(NOW + seconds * 1000).toISOString();
const old = (name: string, nodeName: string, metadata = {}) =>
  pod(name, nodeName, { metadata: { uid: name, ...metadata } });
const born = (name: string, created: number, ready: number) =>
  pod(name, 'b', {
    metadata: { uid: `new-${name}`, creationTimestamp: at(created) },
    status: { conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: at(ready) }] },
  });

/** Each read is a time in seconds, and the pods that it found. */
function observed(...reads: [number, Pod[]][]) {
  const witness = new Witness('a');
  for (const [seconds, pods] of reads) witness.seeCluster(view({ readAt: NOW + seconds * 1000, pods }));
  return witness.observations();
}

test('a lone pod is missing from the birth of its replacement until that is ready', () => {
  expect(observed([0, [old('web-0', 'a')]], [60, [born('web-0', 10, 25)]])).toMatchObject([
    { name: 'app/web', evicted: 1, fewestReady: 0, gapMs: 15_000, back: true },
  ]);
});

test('a second pod that served before the first left makes no gap', () => {
  const [first, second] = [old('web-0', 'a'), born('web-1', 1, 5)];
  expect(observed([0, [first]], [6, [first, second]], [60, [second]])).toMatchObject([{ fewestReady: 1, gapMs: 0 }]);
});

test('one of two pods that never comes back is no gap, and is not back', () => {
  const stuck = pod('web-0', 'b', { metadata: { uid: 'new' }, status: UNREADY });
  expect(observed([0, [old('web-0', 'a'), old('web-1', 'c')]], [60, [stuck, old('web-1', 'c')]])).toMatchObject([
    { ready: 2, fewestReady: 1, gapMs: 0, back: false },
  ]);
});

test('a pod that ends by itself was not evicted, and one on another node is not told of', () => {
  const build = old('build-1', 'a', ownedBy('Job', 'build'));
  const ended = { ...build, status: { ...build.status, phase: 'Succeeded' } };
  expect(observed([0, [build, old('web-0', 'b')]], [60, [ended, old('web-0', 'b')]])).toMatchObject([
    { kind: 'Job', evicted: 0, completed: 1, back: true },
  ]);
});

test('a drained node is left empty if it has only the pods of DaemonSets, and takes pods', () => {
  const pods = [old('web-0', 'a'), old('agent-1', 'b', ownedBy('DaemonSet', 'agent'))];
  const nodes = [node('a'), node('b'), node('c', { spec: { unschedulable: true } })];
  const after = (...names: string[]) =>
    leftEmpty(
      view({ nodes, pods }),
      names.map((nodeName) => ({ nodeName, lostPods: true })),
    );
  expect([after('a', 'b', 'c'), after('a', 'c')]).toEqual([
    expect.stringMatching(/^b is left with no pods/),
    undefined,
  ]);
});
