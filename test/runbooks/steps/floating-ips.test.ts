import { expect, test } from 'vitest';
import { isAddressOf } from '../../../runbooks/steps/floating-ips.js';

test.each([
  ['203.0.113.7', '203.0.113.7', true],
  ['203.0.113.7', '203.0.113.70', false],
  ['2001:db8:1:2::/64', '2001:db8:1:2::1', true],
  ['2001:db8:1::/64', '2001:db8:1:0:1:2:3:4', true],
  ['2001:db8:1::/64', '2001:db8:1:5::1', false],
  ['2001:db8:1::/64', '203.0.113.7', false],
])('floating IP %s has the address %s: %s', (floating, address, expected) => {
  expect(isAddressOf(floating, address)).toBe(expected);
});
