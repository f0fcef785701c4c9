import { describe, expect, test } from 'vitest';
import type { ClusterView } from '../../../model/kube/view.js';
import { healthProblems } from '../../../model/rules/health.js';
import { extendBaseline, healthBaseline } from '../../../model/rules/take-baseline.js';
import * as make from '../../support/kube-objects.js';

const { database, LATER, longhorn, node, ownedBy, pod, UNREADY, view, workload } = make;

/** Something is wrong with one object of each kind. */
function untidy(): ClusterView {
  const pg = database(['a', 'b', 'c'], { unready: [3] });
  return view({
    nodes: [node('a'), node('b', { conditions: { DiskPressure: 'True' } }), node('c')],
    workloads: [workload('StatefulSet', 'web', 2, { metadata: { generation: 2 } }), workload('DaemonSet', 'agent', 2)],
    pods: [...pg.pods, pod('web-1', 'a'), pod('web-2', 'b'), agentOn('a', UNREADY)],
    custom: { ...pg.custom, ...longhorn(['a'], { robustness: 'degraded' }).custom },
  });
}

const agentOn = (name: string, status = {}) =>
  pod(`agent-${name}`, name, { status, metadata: ownedBy('DaemonSet', 'agent') });

/** The same cluster, with every object made again after the baseline. */
function remade(cluster: ClusterView): ClusterView {
  const copy = structuredClone(cluster);
  const objects = [copy.nodes, copy.pods, copy.workloads, ...Object.values(copy.custom)].flat();
  for (const { metadata } of objects) Object.assign(metadata, LATER);
  return copy;
}

test('a baseline has the keys and the entries of format 1, and no others', () => {
  expect(healthBaseline(untidy())).toStrictEqual({
    newest: '2026-01-01T00:00:00Z',
    nodes: { b: ['has DiskPressure'] },
    ready: { 'StatefulSet app/web': 2, 'database app/pg': 2 },
    daemons: { 'DaemonSet app/agent': ['a', ''] },
    unsettled: ['StatefulSet app/web', 'database app/pg'],
    longhorn: { vol: 'degraded' },
    orphans: [],
  });
});

describe('an extended baseline', () => {
  const web = (statuses: object[], metadata = {}) =>
    view({
      workloads: [workload('StatefulSet', 'web', 2, { metadata })],
      pods: statuses.map((status, index) => pod(`web-${index}`, 'a', { status })),
    });

  test('watches a workload that was made during the run, from how it was then', () => {
    const start = healthBaseline(view());
    expect(healthProblems(web([{}], LATER), start)).toEqual([]);
    expect(healthProblems(web([{}], LATER), extendBaseline(start, web([{}, {}], LATER)))).toEqual([
      'StatefulSet app/web has 1 of 2 pods ready',
    ]);
    expect(healthProblems(web([UNREADY], LATER), extendBaseline(start, web([UNREADY], LATER)))).toEqual([]);
  });

  test('says of newer objects what a fresh one says, and leaves the original alone', () => {
    const start = healthBaseline(view());
    expect(extendBaseline(start, remade(untidy()))).toEqual(healthBaseline(remade(untidy())));
    expect(start).toEqual(healthBaseline(view()));
  });

  test('excuses nothing that has happened to older objects, and forgets none that is gone', () => {
    const start = healthBaseline(web([{}, {}]));
    const worse = { ...untidy(), pods: [], attachments: [make.attachment('gone', 'a')] };
    expect(extendBaseline(start, worse)).toEqual(start);
    const before = healthBaseline(remade(untidy()));
    expect(extendBaseline(before, view())).toEqual(before);
  });

  test('keeps nothing of an older object with the same name', () => {
    const pg = database(['a']);
    const tidy = remade(
      view({
        workloads: [workload('StatefulSet', 'web', 1), workload('DaemonSet', 'agent', 1)],
        pods: [...pg.pods, pod('web-1', 'a'), agentOn('a')],
        custom: { ...pg.custom, ...longhorn(['a']).custom },
      }),
    );
    expect(extendBaseline(healthBaseline(untidy()), tidy)).toEqual(healthBaseline(tidy));
  });

  test("excuses an older DaemonSet's unready pod on a new node, and not on an old one", () => {
    const workloads = [workload('DaemonSet', 'agent', 1)];
    const start = healthBaseline(view({ workloads, pods: [agentOn('a')] }));
    const nodes = [node('a'), node('new', { metadata: LATER })];
    const now = view({ nodes, workloads, pods: [agentOn('a', UNREADY), agentOn('new', UNREADY)] });
    expect(healthProblems(now, extendBaseline(start, now))).toEqual([
      'DaemonSet app/agent is not ready on a: app/agent-a (not ready)',
    ]);
  });
});
