import { expect, test } from 'vitest';
import { compareWithPlan, inThePlansWords, NO_NODE, placementOf } from '../../../model/copy/outcome.js';
import type { WorkloadImpact } from '../../../model/impact/impact.js';
import { ownedBy, pod, view, workload } from '../../support/kube-objects.js';

const impact = (name: string, fewestReady: number, nodes: string[]) =>
  ({
    kind: 'Deployment',
    name,
    effect: fewestReady ? 'degraded' : 'interrupted',
    ready: 2,
    fewestReady,
    nodes,
  }) as unknown as WorkloadImpact;

test('the comparison tells what the plan missed from what it only feared, in the turns that were completed', () => {
  const planned = [
    impact('both', 0, ['a']),
    impact('missed', 1, ['a']),
    impact('feared', 0, ['a']),
    impact('later', 0, ['b']),
  ];
  const run = { order: ['a', 'b'], finished: ['a'], down: ['Deployment both', 'Deployment missed'] };
  expect(compareWithPlan(['a', 'b'], planned, run)).toEqual({
    ...{
      sameOrder: true,
      asPlanned: ['Deployment both'],
      notPlanned: ['Deployment missed'],
      onlyPlanned: ['Deployment feared'],
    },
  });
  expect(compareWithPlan(['b', 'a'], planned, run).sameOrder).toBe(false);
});

test("placement counts each workload's pods per node, without DaemonSets", () => {
  const agent = pod('agent-1', 'a', { metadata: ownedBy('DaemonSet', 'agent') });
  const before = view({ pods: [pod('web-1', 'a'), pod('web-2', 'a'), agent] });
  const after = view({ pods: [pod('web-1', 'b'), pod('web-2', undefined), agent] });
  expect(placementOf(before, after)).toEqual([
    { workload: 'StatefulSet app/web', before: { a: 2 }, after: { b: 1, [NO_NODE]: 1 } },
  ]);
});

test("an operator's ReplicaSet is named after its owner, as in the plan", () => {
  const workloads = [workload('ReplicaSet', 'web-5d', 1, { metadata: ownedBy('Rollout', 'web') })];
  const rename = inThePlansWords(
    view({ workloads, pods: [pod('web-1', 'a', { metadata: ownedBy('ReplicaSet', 'web-5d') })] }),
  );
  expect(rename('ReplicaSet app/web-5d')).toBe('Rollout app/web');
});
