import { expect, test } from 'vitest';
import { planJobs, type Request } from '../../../../runbooks/procedures/resize/jobs.js';
import type { SurveyedNode } from '../../../../runbooks/procedures/resize/survey.js';
import { marker, survey, surveyed } from '../../../support/survey.js';

const OFF = { status: 'off' };

const jobs = (nodes: SurveyedNode[], request: Partial<Request> = {}) =>
  planJobs(survey(...nodes), { names: [], ...request }, []).map(
    ({ work, target, to, needsEdit }) => `${work} ${target.name} ${to}${needsEdit ? ' +edit' : ''}`,
  );

test('a marked node comes first, even if it was not named; then a server that is off; then the resizes', () => {
  const nodes = [
    surveyed('a', { configured: 'cax21' }),
    surveyed('b', { server: OFF }),
    surveyed('c', { configured: 'cax21', marker: marker() }),
    surveyed('d', { configured: 'cax21' }),
  ];
  expect(jobs(nodes, { names: ['a', 'b'] })).toEqual(['resume c cax21', 'mend b cax11', 'resize a cax21']);
});

test('a checkout that never saw the resize finishes it, and never undoes it', () => {
  expect(jobs([surveyed('a', { marker: marker() })])).toEqual(['resume a cax21 +edit']);
  const changed = { live: 'cax21', configured: 'cax11', marker: marker() };
  expect(jobs([surveyed('a', changed)])).toEqual(['resume a cax21 +edit']);
  expect(jobs([surveyed('a', { ...changed, declared: undefined })])).toEqual(['resume a cax21 +edit']);
});

test('a server that is off with its pods on it is started before it is drained', () => {
  expect(jobs([surveyed('a', { configured: 'cax21', server: OFF })])).toEqual(['mend a cax11', 'resize a cax21']);
  expect(jobs([surveyed('a', { configured: 'cax21', server: OFF, marker: marker() })])).toEqual(['resume a cax21']);
});

test('a node that awaits a deploy is not started by a checkout that wants another type', () => {
  const prepared = { server: OFF, marker: marker({ command: 'prepare' }), declared: undefined };
  expect(jobs([surveyed('a', prepared)])).toEqual([]);
  expect(jobs([surveyed('a', { ...prepared, configured: 'cax21' })])).toEqual(['resume a cax21']);
});

test('a state that lags is mended without a cordon', () => {
  const [job] = planJobs(survey(surveyed('a', { live: 'cax21', inState: 'cax11' })), { names: [] }, []);
  expect(job).toMatchObject({
    work: 'mend',
    disrupts: false,
    reasons: ['the state says cax11 and the server is cax21'],
  });
});
