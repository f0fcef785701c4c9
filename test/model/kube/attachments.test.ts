import { expect, test } from 'vitest';
import { attachmentsToWaitFor } from '../../../model/kube/attachments.js';
import { healthBaseline } from '../../../model/rules/take-baseline.js';
import type { ClusterView } from '../../../model/kube/view.js';
import { attachment, mounting, node, ownedBy, pod, view, volume } from '../../support/kube-objects.js';

const WAITING = ['volume pv-data (app/data) is still attached'];
const spec = mounting('data');
const attached = (parts: Partial<ClusterView> = {}) =>
  view({ volumes: [volume('data')], attachments: [attachment('data', 'a')], ...parts });
const waitFor = (before: ClusterView, now = before) =>
  attachmentsToWaitFor(now, 'a', { baseline: healthBaseline(before) });

test("an evicted pod's volume is waited for until it has detached, whether or not the pod has a successor", () => {
  const before = attached({ pods: [pod('db-0', 'a', { spec })] });
  expect(waitFor(before)).toEqual(WAITING);
  expect(waitFor(before, attached())).toEqual(WAITING);
  expect(waitFor(before, attached({ attachments: [attachment('data', 'b')] }))).toEqual([]);
});

test('the error of a detach is shown', () => {
  const attachments = [attachment('data', 'a', { detachError: { message: 'server is locked' } })];
  expect(attachmentsToWaitFor(attached({ attachments }), 'a')).toEqual([`${WAITING[0]}: server is locked`]);
});

test('an attachment that was unused at the start, or whose volume is gone, never blocks', () => {
  expect(waitFor(attached())).toEqual([]);
  expect(attachmentsToWaitFor(attached({ volumes: [] }), 'a')).toEqual([]);
});

test('a detach that an earlier run left stuck is no orphan', () => {
  expect(waitFor(attached({ pods: [pod('db-0', 'b', { spec, status: { phase: 'Pending' } })] }))).toEqual(WAITING);
  const mounted = node('a', { status: { volumesInUse: ['kubernetes.io/csi/csi.hetzner.cloud^data'] } });
  expect(waitFor(attached({ nodes: [mounted] }))).toEqual(WAITING);
});

test('an orphan that has come into use again is waited for', () => {
  expect(waitFor(attached(), attached({ pods: [pod('db-0', 'a', { spec })] }))).toEqual(WAITING);
});

test('the volumes of pods that stay on the node never block', () => {
  expect(waitFor(attached({ pods: [pod('agent-1', 'a', { spec, metadata: ownedBy('DaemonSet', 'agent') })] }))).toEqual(
    [],
  );
  expect(
    attachmentsToWaitFor(attached({ pods: [pod('db-0', 'a', { spec })] }), 'a', { podSelector: 'app!=db' }),
  ).toEqual([]);
});
