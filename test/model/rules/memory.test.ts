import { expect, test } from 'vitest';
import { type Pod, statsSummarySchema } from '../../../model/kube/objects.js';
import { haveMemoryFor, memoryConcerns, nodesToMeasure } from '../../../model/rules/memory.js';
import { forecastRun, type Turn } from '../../../model/scheduling/forecast.js';
import { HOSTNAME, messages, pod, requesting, view } from '../../support/kube-objects.js';

const PERCENT = 2 ** 32 / 100;

/** In percent of a node's 4 GiB. */
function stats(nodeName: string, used: number, pods: Record<string, number> = {}) {
  return statsSummarySchema.parse({
    node: { nodeName, memory: { workingSetBytes: used * PERCENT, availableBytes: (100 - used) * PERCENT } },
    pods: Object.entries(pods).map(([name, use]) => ({
      podRef: { namespace: 'app', name },
      memory: { workingSetBytes: use * PERCENT },
    })),
  });
}

function warnings(pods: Pod[], summaries: ReturnType<typeof stats>[], turns: Turn[] = [{ nodeName: 'a' }]) {
  const cluster = view({ pods });
  const byNode = new Map(summaries.map((summary) => [summary.node.nodeName, summary]));
  return messages(memoryConcerns(cluster, turns, forecastRun(cluster, turns, {}), byNode));
}

const pair = [pod('web-1', 'a'), pod('api-1', 'a')];

test('pods with no requests count by their use', () => {
  const at = (used: number) => [stats('a', used, { 'web-1': 25, 'api-1': 15 }), stats('b', used), stats('c', used)];
  expect(warnings(pair, at(80))).toEqual([
    'Draining a would bring the memory in use on b to 105%, c to 95%, so pods may be killed.',
  ]);
  expect(warnings(pair, at(50))).toEqual([]);
});

test('the scheduler picks the node with the fewest requests, however full it really is', () => {
  const pods = [pod('web-1', 'a'), pod('modest-1', 'c', { spec: requesting({ memory: '2Gi' }) })];
  const summaries = [stats('a', 30, { 'web-1': 20 }), stats('b', 75), stats('c', 10)];
  expect(warnings(pods, summaries)).toEqual([expect.stringContaining('on b to 95%,')]);
});

test('a pod that is not measured counts by its request', () => {
  const pods = [pod('web-1', 'a', { spec: requesting({ memory: '1Gi' }) })];
  expect(warnings(pods, [stats('b', 70), stats('c', 70)])).toEqual([expect.stringContaining('on b to 95%,')]);
});

test('a full node that takes no pod is no concern, and is not asked', () => {
  const pods = [pod('web-1', 'a', { spec: { nodeSelector: { [HOSTNAME]: 'a' } } })];
  expect(warnings(pods, [stats('a', 95, { 'web-1': 80 }), stats('b', 95), stats('c', 95)])).toEqual([]);
  expect(nodesToMeasure(forecastRun(view({ pods }), [{ nodeName: 'a' }], {}))).toEqual(new Set());
});

test('a later turn counts on the memory that earlier nodes have gained', () => {
  const summaries = [stats('a', 60), stats('b', 60, { 'web-1': 40 }), stats('c', 60)];
  const run = (memoryBytes: number) =>
    warnings([pod('web-1', 'b')], summaries, [
      { nodeName: 'a', capacityAfter: { cores: 4, memoryBytes } },
      { nodeName: 'b' },
    ]);
  expect([run(2 ** 32), run(2 ** 33)]).toEqual([[expect.stringMatching(/^Draining b .* on a to 100%/)], []]);
});

test('nodes hold pods only if each pod fits on one of them', () => {
  const takers = [stats('b', 60), stats('c', 60)];
  expect(haveMemoryFor(takers, pair, stats('a', 50, { 'web-1': 20, 'api-1': 20, 'agent-1': 30 }))).toBe(true);
  expect(haveMemoryFor(takers, pair, stats('a', 50, { 'web-1': 30, 'api-1': 1 }))).toBe(false);
  expect(haveMemoryFor([], pair, stats('a', 50, { 'web-1': 1 }))).toBe(false);
});
