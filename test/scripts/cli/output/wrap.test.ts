import { expect, test } from 'vitest';
import { refusal } from '../../../../model/consent/concern.js';
import { describePlan } from '../../../../scripts/cli/output/run-plan.js';
import { widthOf, wrap } from '../../../../scripts/cli/output/wrap.js';
import { planOf } from '../../../support/runs.js';

const message = 'The only control plane serves the API, which stops for as long as that node is out of service';
const plan = { ...planOf(4), concerns: [refusal('api-downtime', message, 'Pick a quiet hour.', 'api-downtime')] };

test.each([80, 60, 40])('a plan fits %i columns, and loses no node', (width) => {
  const text = describePlan(plan, width);
  expect(text.split('\n').filter((line) => line.length > width)).toEqual([]);
  expect(text.match(/cax11 → cax21/g)).toHaveLength(4);
  expect(text).toContain('--accept api-downtime.');
});

test('in a pipe a message stays on one line', () => {
  expect(describePlan(plan, widthOf({ isTTY: false, columns: 80 }))).toContain(
    `REFUSED [api-downtime] ${message}. Pick`,
  );
});

test('what is to be copied is not broken, and indented lines stay indented', () => {
  expect(wrap('Or give up: k3s-rescale abort w-0\n  one two three four five six', 24)).toBe(
    'Or give up:\nk3s-rescale abort w-0\n  one two three four\n    five six',
  );
});
