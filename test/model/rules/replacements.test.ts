import { expect, test } from 'vitest';
import { nameOf, type Pod } from '../../../model/kube/objects.js';
import { replacementsIn } from '../../../model/rules/replacements.js';
import { healthBaseline } from '../../../model/rules/take-baseline.js';
import { ownedBy, pod, UNREADY, UNSCHEDULABLE, view, workload } from '../../support/kube-objects.js';

const workloads = [workload('StatefulSet', 'dns', 1)];
const broker = (uid: string, nodeName: string, status?: object) =>
  pod('broker-0', nodeName, { metadata: { uid, ...ownedBy('BrokerSet', 'brokers') }, status });

function afterDrainOfA(before: Pod[], after: Pod[]) {
  const start = view({ workloads, pods: before });
  const { pods, unmade, hasHomeless } = replacementsIn(
    view({ workloads, pods: after }),
    'a',
    healthBaseline(start),
    start,
  );
  return { awaited: pods.map(nameOf), unmade: unmade.map(nameOf), hasHomeless };
}

const NOTHING = { awaited: [], unmade: [], hasHomeless: false };

test.each([
  ['is ready', [pod('dns-0', 'b')], NOTHING],
  ['is starting', [pod('dns-0', 'b', { status: UNREADY })], { ...NOTHING, awaited: ['app/dns-0'] }],
  ['has not been made', [], { ...NOTHING, unmade: ['app/dns'] }],
  ['has no node', [pod('dns-0', undefined, { status: UNSCHEDULABLE })], { ...NOTHING, hasHomeless: true }],
])('a replacement that %s', (_title, after, expected) => {
  expect(afterDrainOfA([pod('dns-0', 'a')], after)).toEqual(expected);
});

test('a workload that was not ready before the drain is not waited for', () => {
  const unready = (nodeName: string) => [pod('dns-0', nodeName, { status: UNREADY })];
  expect(afterDrainOfA(unready('a'), unready('b'))).toEqual(NOTHING);
});

test("an operator's new pod is waited for if its forerunner was ready", () => {
  const awaited = (status?: object) =>
    afterDrainOfA([pod('dns-0', 'b'), broker('old', 'a', status)], [pod('dns-0', 'b'), broker('new', 'c', UNREADY)])
      .awaited;
  expect([awaited(), awaited(UNREADY)]).toEqual([['app/broker-0'], []]);
});
