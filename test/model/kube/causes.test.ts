import { expect, test } from 'vitest';
import { causesFor } from '../../../model/kube/causes.js';
import { warningEventSchema } from '../../../model/kube/warning-event.js';
import { ownedBy, pod, UNREADY, view, workload } from '../../support/kube-objects.js';

function warning(object: string, reason: string, message: string, { uid = '', minute = 0 } = {}) {
  const [kind, name] = object.split(' ');
  const involvedObject = { kind, name, namespace: 'app', uid };
  const lastTimestamp = `2026-03-01T12:0${minute}:00Z`;
  return warningEventSchema.parse({ metadata: { name: 'e' }, reason, message, lastTimestamp, involvedObject });
}

test('a Deployment without pods is explained by its current ReplicaSet, once', () => {
  const message = 'failed calling webhook "guard.example"';
  const conditions = [{ type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message }];
  const web = workload('Deployment', 'web', 1, { status: { conditions } });
  const metadata = ownedBy('Deployment', 'web');
  const sets = [workload('ReplicaSet', 'web-new', 1, { metadata }), workload('ReplicaSet', 'web-old', 0, { metadata })];
  const events = [
    warning('ReplicaSet web-new', 'FailedCreate', `Error creating: ${message}`),
    warning('ReplicaSet web-old', 'FailedCreate', 'long ago'),
  ];
  expect(causesFor({ workloads: [web] }, view({ workloads: [web, ...sets] }), events)).toEqual([
    `Deployment app/web: FailedCreate: ${message}`,
  ]);
});

test('a StatefulSet and a custom owner have only events, of which the latest counts', () => {
  const db = workload('StatefulSet', 'db', 1);
  const events = [
    warning('StatefulSet db', 'FailedCreate', 'earlier'),
    warning('StatefulSet db', 'FailedCreate', 'exceeded quota', { minute: 2 }),
    warning('BrokerSet kafka', 'ReconcileFailed', 'no certificate'),
  ];
  const owners = [{ kind: 'BrokerSet', namespace: 'app', name: 'kafka' }];
  expect(causesFor({ workloads: [db], owners }, view({ workloads: [db] }), events)).toEqual([
    'StatefulSet app/db: FailedCreate: exceeded quota',
    'BrokerSet app/kafka: ReconcileFailed: no certificate',
  ]);
});

test('pods with one cause share a line, and those that serve have none', () => {
  const message = '0/3 nodes are available: 3 Insufficient memory.';
  const status = { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }] };
  const pods = [pod('db-0', undefined, { status }), pod('db-1', undefined, { status }), pod('db-2', 'a')];
  const db = workload('StatefulSet', 'db', 3);
  const events = [warning('Pod db-0', 'FailedScheduling', message), warning('Pod db-2', 'Unhealthy', 'at its start')];
  expect(causesFor({ workloads: [db] }, view({ pods, workloads: [db] }), events)).toEqual([
    `pod app/db-0, pod app/db-1: Unschedulable: ${message}`,
  ]);
});

test("a container's wait and last end are given, with the events of this pod and not of its namesake", () => {
  const container = {
    name: 'main',
    state: { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 5m0s' } },
    lastState: { terminated: { exitCode: 137, reason: 'OOMKilled', message: 'password=hunter2' } },
  };
  const pods = [pod('db-0', 'a', { metadata: { uid: 'new' }, status: { ...UNREADY, containerStatuses: [container] } })];
  const events = [
    warning('Pod db-0', 'FailedMount', 'before the drain', { uid: 'old' }),
    warning('Pod db-0', 'Unhealthy', 'Readiness probe failed:\n\u001b[2J503', { uid: 'new' }),
  ];
  expect(causesFor({ pods }, view({ pods }), events)).toEqual([
    'pod app/db-0: container main is waiting (CrashLoopBackOff: back-off 5m0s) and last ended with exit code 137 (OOMKilled)',
    'pod app/db-0: Unhealthy: Readiness probe failed: \\u001b[2J503',
  ]);
});

test('many causes are cut short', () => {
  const pods = Array.from({ length: 20 }, (_, n) =>
    pod(`db-${n}`, 'a', { status: { phase: 'Failed', reason: 'Evicted', message: `${n} ${'x'.repeat(5000)}` } }),
  );
  const lines = causesFor({ pods }, view({ pods }), []);
  expect(lines.slice(8)).toEqual(['and 12 more']);
  expect(lines[0]).toMatch(/^pod app\/db-0: Evicted: 0 x{500,600}…$/);
});
