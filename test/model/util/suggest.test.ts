import { expect, test } from 'vitest';
import { didYouMean } from '../../../model/util/suggest.js';

const NAMES = ['cp-0', 'worker-nbg1', 'host', 'keepDisk', 'memory.available', 'prod', '0'];

test.each([
  ['cp0', 'cp-0'],
  ['wroker-ngb1', 'worker-nbg1'],
  ['worker', 'worker-nbg1'],
  ['hots', 'host'],
  ['KEEP_DISK', 'keepDisk'],
  ['memory.free', 'memory.available'],
])('%s is taken for %s', (wrong, meant) => expect(didYouMean(wrong, NAMES)).toBe(` Did you mean "${meant}"?`));

test.each(['production-db', 'db', '7', '', 'gateway', 'x'.repeat(5000)])('name %# is like nothing', (wrong) => {
  expect(didYouMean(wrong, NAMES)).toBe('');
});

test.each([
  ['prod-gateway-nbg1-0', 'prod-worker-nbg1-0'],
  ['lab-db-0', 'lab-cp-0'],
  ['resize', 'retire'],
  ['ccx99', 'ccx13'],
])('%s is not taken for %s', (wrong, other) => expect(didYouMean(wrong, [other])).toBe(''));
