import { expect, test } from 'vitest';
import type { Request } from '../../../../runbooks/engine/procedure.js';
import type { ManagedNode } from '../../../../runbooks/fleet/fleet.js';
import { planJobs } from '../../../../runbooks/procedures/resize/jobs.js';
import { fleetOf, managed, marker } from '../../../support/fleet.js';
import { node } from '../../../support/kube-objects.js';

const OFF = { status: 'off' };
const CORDONED = node('a', { spec: { unschedulable: true } });

const jobs = (nodes: ManagedNode[], request: Partial<Request> = {}) =>
  planJobs(fleetOf(...nodes), { names: [], ...request }, []).map(
    ({ work, target, goal: { to, needsEdit } }) => `${work} ${target.name} ${to}${needsEdit ? ' +edit' : ''}`,
  );

test('a marked node comes first, even if it was not named; then a server that is off; then the resizes', () => {
  const nodes = [
    managed('a', { configured: 'cax21' }),
    managed('b', { server: OFF }),
    managed('c', { configured: 'cax21', marker: marker() }),
    managed('d', { configured: 'cax21' }),
  ];
  expect(jobs(nodes, { names: ['a', 'b'] })).toEqual(['resume c cax21', 'mend b cax11', 'resize a cax21']);
});

test('a checkout that never saw the resize finishes it, and never undoes it', () => {
  expect(jobs([managed('a', { marker: marker() })])).toEqual(['resume a cax21 +edit']);
  const changed = { live: 'cax21', configured: 'cax11', marker: marker() };
  expect(jobs([managed('a', changed)])).toEqual(['resume a cax21 +edit']);
  expect(jobs([managed('a', { ...changed, declared: undefined })])).toEqual(['resume a cax21 +edit']);
});

test('a server that is off with its pods on it is started before it is drained', () => {
  expect(jobs([managed('a', { configured: 'cax21', server: OFF })])).toEqual(['mend a cax11', 'resize a cax21']);
  const left = { configured: 'cax21', server: OFF, marker: marker() };
  expect(jobs([managed('a', { ...left, node: CORDONED })])).toEqual(['resume a cax21']);
});

test.each([
  ['has been uncordoned', node('a')],
  ['has been deleted', undefined],
])('a server that a run left off is started first if its Node %s', (_, node) => {
  const left = managed('a', { configured: 'cax21', server: OFF, marker: marker(), node });
  expect(jobs([left])).toEqual(['resume a cax11', 'resize a cax21']);
});

test('a node that awaits a deploy is not started by a checkout that wants another type', () => {
  const prepared = { server: OFF, node: CORDONED, marker: marker({ command: 'prepare' }), declared: undefined };
  expect(jobs([managed('a', prepared)])).toEqual([]);
  expect(jobs([managed('a', { ...prepared, configured: 'cax21' })])).toEqual(['resume a cax21']);
});

test('a state that lags is mended without a cordon', () => {
  const [job] = planJobs(fleetOf(managed('a', { live: 'cax21', inState: 'cax11' })), { names: [] }, []);
  expect(job).toMatchObject({
    work: 'mend',
    outage: 'none',
    reasons: ['the state says cax11 and the server is cax21'],
  });
});

test('a Node with the old capacity is mended under a cordon, also if its guest was not asked', () => {
  const [job] = planJobs(fleetOf(managed('a', { live: 'cax21', node: node('a') })), { names: [] }, []);
  expect(job).toMatchObject({ work: 'mend', outage: 'restart', reasons: ['the Node has 2 cores; expected 4'] });
});
