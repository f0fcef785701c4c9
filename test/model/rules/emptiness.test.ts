import { describe, expect, test } from 'vitest';
import { evictablePods } from '../../../model/kube/eviction.js';
import { nameOf, type Pod } from '../../../model/kube/objects.js';
import type { ClusterView } from '../../../model/kube/view.js';
import { emptinessOf } from '../../../model/rules/emptiness.js';
import * as make from '../../support/kube-objects.js';

const spec = { tolerations: [{ operator: 'Exists' }] };
const pod: typeof make.pod = (name, node, extra = {}) =>
  make.pod(name, node, { ...extra, metadata: { uid: name, ...extra.metadata } });

/** `present` has the names of the pods that were on node a when its drain began. */
function drainOfA(parts: Partial<ClusterView>, ...present: string[]) {
  const { toEvict, brokenBudgets } = emptinessOf(make.view(parts), 'a', {}, new Set(present));
  return { toEvict: toEvict.map(nameOf), brokenBudgets };
}

test('a replacement that came straight back onto the cordoned node may stay, and no other pod', () => {
  const workloads = [make.workload('StatefulSet', 'pinned', 1, { spec: { template: { spec: { nodeName: 'a' } } } })];
  const pods = [
    pod('operator-old', 'a', { spec }),
    pod('operator-new', 'a', { spec }),
    pod('pinned-0', 'a'),
    pod('web-1', 'a'),
  ];
  const view = make.view({ pods, workloads });
  const { toEvict, scope } = emptinessOf(view, 'a', {}, new Set(['operator-old']));
  expect(toEvict.map(nameOf)).toEqual(['app/operator-old', 'app/web-1']);
  expect(evictablePods(view, 'a', scope)).toEqual(toEvict);
});

test('a pod that was there when the drain began must go, however new it is', () => {
  expect(drainOfA({ pods: [pod('web-1', 'a', { spec, metadata: make.LATER })] }, 'web-1').toEvict).toEqual([
    'app/web-1',
  ]);
});

test.each([
  ['is terminating', make.GOING],
  ['has no controller', { ownerReferences: [] }],
])('a newcomer that %s is waited for', (_, metadata) => {
  expect(drainOfA({ pods: [pod('web-1', 'a', { spec, metadata })] }).toEvict).toEqual(['app/web-1']);
});

test('a pod outside the selector is left alone', () => {
  const view = make.view({ pods: [pod('web-1', 'a')] });
  expect(emptinessOf(view, 'a', { podSelector: 'app!=web' }, new Set(['web-1'])).toEvict).toEqual([]);
});

describe('a pod that came back, under a budget that needs one', () => {
  const among = (...pods: Pod[]) => drainOfA({ pods, budgets: [make.budget('web', { minAvailable: 1 })] });
  const back = pod('web-1', 'a', { spec });
  const EMPTY = { toEvict: [], brokenBudgets: [] };

  test('stays while another serves elsewhere', () => {
    expect(among(back, pod('web-2', 'b'))).toEqual(EMPTY);
  });

  test('must go if the other is on a node of the same wave', () => {
    const view = make.view({ pods: [back, pod('web-2', 'b')], budgets: [make.budget('web', { minAvailable: 1 })] });
    expect(emptinessOf(view, 'a', {}, new Set(), ['b']).toEvict).toEqual([back]);
  });

  test('must go if the other is not ready', () => {
    expect(among(back, pod('web-2', 'b', { status: make.UNREADY })).toEvict).toEqual(['app/web-1']);
  });

  test('must go if the other came back too, and the budget is named', () => {
    expect(among(back, pod('web-2', 'a', { spec }), pod('other-1', 'a', { spec }))).toEqual({
      toEvict: ['app/web-1', 'app/web-2'],
      brokenBudgets: ['app/web-1, app/web-2 came back onto the cordoned node, and budget app/web needs 1 ready'],
    });
  });

  test('stays if it does not serve, since nothing is lost with it', () => {
    expect(among(pod('web-1', 'a', { spec, status: make.UNREADY }))).toEqual(EMPTY);
  });
});

describe("an operator's pod that arrives on the cordoned node", () => {
  const made = (name: string, node: string, kind = 'BackingImageManager') =>
    pod(name, node, { metadata: make.ownedBy(kind, 'owner') });

  test('may stay, unlike one that was there, or one that runs to completion', () => {
    const pods = [made('image-old', 'a'), made('image-new', 'a'), made('step-1', 'a', 'Workflow')];
    expect(drainOfA({ pods }, 'image-old').toEvict).toEqual(['app/image-old', 'app/step-1']);
  });

  test('still counts against its budget, also if the operator owns that', () => {
    const budgets = [make.budget('disk', { maxUnavailable: 1 }, { metadata: make.ownedBy('DiskPool', 'pool') })];
    const pods = [made('disk-0', 'b'), made('disk-1', 'a'), made('disk-2', 'a')];
    expect(drainOfA({ pods: pods.slice(0, 2), budgets })).toEqual({ toEvict: [], brokenBudgets: [] });
    expect(drainOfA({ pods, budgets })).toEqual({
      toEvict: ['app/disk-1', 'app/disk-2'],
      brokenBudgets: ['app/disk-1, app/disk-2 came back onto the cordoned node, and budget app/disk needs 2 ready'],
    });
  });
});
