import { expect, test } from 'vitest';
import { formatDuration, parseDuration } from '../../../model/util/duration.js';

test.each([
  ['0', 0],
  ['250ms', 250],
  ['1.5s', 1500],
  ['1h30m', 5_400_000],
  ['120', undefined],
  ['-5m', undefined],
  ['5 minutes', undefined],
  ['', undefined],
])('%j is %s milliseconds', (text, milliseconds) => {
  expect(parseDuration(text)).toBe(milliseconds);
});

test.each([
  [400, '0.4s'],
  [59_700, '1m'],
  [200_000, '3m20s'],
  [3_930_000, '1h5m'],
])('%d milliseconds read as %s', (milliseconds, text) => {
  expect(formatDuration(milliseconds)).toBe(text);
});
