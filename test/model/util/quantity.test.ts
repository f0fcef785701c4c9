import { expect, test } from 'vitest';
import { formatBytes, parseQuantity } from '../../../model/util/quantity.js';

test.each([
  ['38911999970', 38_911_999_970],
  ['24681184Ki', 25_273_532_416],
  ['1.5Gi', 1_610_612_736],
  ['.5Mi', 524_288],
  ['2Ti', 2 ** 41],
  ['1Pi', 2 ** 50],
  ['1Ei', 2 ** 60],
  ['1700m', 1.7],
  ['9m', 0.009],
  ['5u', 0.000005],
  ['3n', 3e-9],
  ['1.005k', 1005],
  ['4.35M', 4_350_000],
  ['1G', 1e9],
  ['1T', 1e12],
  ['1P', 1e15],
  ['1E', 1e18],
  ['1E3', 1000],
  ['12e-1', 1.2],
  ['+5.', 5],
  ['-1', -1],
])('%s is exactly %d', (text, value) => {
  expect(parseQuantity(text)).toBe(value);
});

test.each(['', '300MB', '1K', '1ki', '1 Gi', 'Gi', '.', '1e', '1e3Ki', '0x10', '10%', '1e999', '1\n'])(
  '%j is no quantity',
  (text) => {
    expect(parseQuantity(text)).toBeUndefined();
  },
);

test('bytes are shown in binary units', () => {
  const sizes = [0, 1023, 1024, 300 * 2 ** 20, 2 ** 30 - 1, 81_923_145_728, -2048];
  expect(sizes.map(formatBytes)).toEqual(['0 B', '1023 B', '1 KiB', '300 MiB', '1 GiB', '76.3 GiB', '-2 KiB']);
});
