import { expect, test } from 'vitest';
import { describeRehearsal } from '../../../scripts/cli/output/rehearsal.js';
import type { Rehearsal } from '../../../model/copy/rehearsal.js';
import { drainsIn, failureIn, nodesIn } from '../../../scripts/rehearsal/result.js';
import type { CopyEvent } from '../../../scripts/rehearsal/run-on-copy.js';

const PLANNED = ['a', 'b', 'c'].map((node) => ({ node, from: 'cax11', to: 'cax21' }));
const waiting = (node: string, problem: string): CopyEvent => ({ type: 'step-waiting', node, step: 'drain', problem });
const BLOCKED: CopyEvent[] = [
  { type: 'node-started', node: 'b', position: 1, of: 3 },
  waiting('b', 'still on the node: app/web-1'),
  waiting('b', 'app/web-2: Cannot evict pod'),
  waiting('b', 'app/web-2: Cannot evict pod'),
  { type: 'node-finished', result: { node: 'b' } },
  { type: 'node-started', node: 'a', position: 2, of: 3 },
  waiting('a', 'app/db-0: Cannot evict pod'),
  { type: 'step-failed', node: 'a', step: 'drain', message: 'a did not drain: budget app/db allows no disruption.' },
  { type: 'run-finished', ok: false, message: 'Run the same command again.' },
];

const rehearsal = (more: Partial<Rehearsal>): Rehearsal => ({
  ...{ outcome: 'passed', cluster: { context: 'default', server: 'https://10.0.0.1:6443' }, refusals: [], drains: [] },
  ...{
    nodes: nodesIn(BLOCKED, PLANNED),
    down: [],
    placement: [],
    doubts: [],
    conditions: [],
    limits: ['No container runs.'],
  },
  comparison: { sameOrder: true, asPlanned: [], notPlanned: [], onlyPlanned: [] },
  ...more,
});

test('the nodes come in the order of the run on the copy, each with its result', () => {
  expect(nodesIn(BLOCKED, PLANNED).map(({ node, result }) => `${node} ${result}`)).toEqual([
    'b resized',
    'a failed',
    'c not-reached',
  ]);
});

test('a drain that waited is told from one that blocked', () => {
  expect(drainsIn(BLOCKED)).toEqual([
    { node: 'b', blocked: false, reasons: ['app/web-2: Cannot evict pod'] },
    { node: 'a', blocked: true, reasons: ['a did not drain: budget app/db allows no disruption.'] },
  ]);
});

test('only a run that says so has passed', () => {
  expect(failureIn([{ type: 'run-finished', ok: true }])).toBeUndefined();
  expect(failureIn([])).toBe('The run did not finish.');
  expect(failureIn(BLOCKED)).toMatch(/^a: drain: a did not drain/);
  const concerns = [{ rule: 'two-budgets', severity: 'refusal', message: 'Two budgets.' }];
  expect(
    failureIn([
      { type: 'planned', plan: { concerns } },
      { type: 'run-finished', ok: false },
    ]),
  ).toBe('The preflight refused on the copy: [two-budgets] Two budgets.');
});

test('the text of a failed rehearsal has the cause, the workloads, the difference from the plan and the limits', () => {
  const text = describeRehearsal(
    rehearsal({
      ...{ outcome: 'failed', drains: drainsIn(BLOCKED), down: [{ workload: 'Deployment app/web', back: false }] },
      placement: [{ workload: 'Deployment app/web', before: { b: 2 }, after: { c: 2 } }],
      comparison: { sameOrder: false, asPlanned: [], notPlanned: ['Deployment app/web'], onlyPlanned: [] },
    }),
    Infinity,
  );
  for (const line of [
    '  BLOCKED: a did not drain: budget app/db allows no disruption.',
    '  Deployment app/web (still down at the end)',
    '  c: 2 pods, 0 before: app/web (2)',
    '  The plan does not expect these to lose every Ready pod: Deployment app/web.',
    '  No container runs.',
    'The rehearsal failed: a did not drain. Your cluster was not changed.',
  ]) {
    expect(text.split('\n')).toContain(line);
  }
});

test('with a doubt, the text does not say that the rehearsal passed', () => {
  const text = describeRehearsal(rehearsal({ outcome: 'inconclusive', doubts: ['A finalizer.'] }), 80);
  expect(text).toMatch(/still block the real run:\n {2}A finalizer\.\n\nThe rehearsal is inconclusive/);
  expect(text).not.toContain('rehearsal passed');
});
