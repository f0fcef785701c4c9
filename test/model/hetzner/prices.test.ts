import { expect, test } from 'vitest';
import { oldPriceConcerns } from '../../../model/hetzner/old-price.js';
import { type PriceEvidence, priceChange, priceOf } from '../../../model/hetzner/prices.js';
import { hetznerServer, hetznerType, PRICING } from '../../support/hetzner-objects.js';

const OLD = { created: '2026-06-15T05:59:59Z' };

function resize(from: string, server: object, evidence: Partial<PriceEvidence> = {}, pricing = PRICING) {
  const subject = hetznerServer(1, 'db', from, server);
  const price = priceOf(subject, pricing, { wasResizedSinceRise: false, ...evidence });
  const change = priceChange(subject, price, hetznerType('cpx32'), pricing);
  const [concern] = oldPriceConcerns([{ name: 'db', type: from, price, change: { ...change, to: 'cpx32' } }], 'EUR');
  return { basis: price.basis, change: change.likelyChange?.net, warning: concern?.message };
}

test('an older cpx42 that becomes a cpx32 costs 10.00 more, where the list prices say 34.00 less', () => {
  const { change, warning } = resize('cpx42', OLD);
  expect(change).toBe(10);
  expect(warning).toContain('the likely change is +10.00, where the list prices say -34.00');
  expect(warning).toContain('going back will not restore it');
});

test.each([
  ['was created since', { created: '2026-06-15T06:00:00Z' }, {}],
  ['was resized since', OLD, { wasResizedSinceRise: true }],
  ['is stated to pay the list price', OLD, { stated: 69.49 }],
])('a server that %s gets no warning', (_, server, evidence) => {
  expect(resize('cpx42', server, evidence)).toMatchObject({ change: -34, warning: undefined });
});

test('a stated price beats what is likely, also on a new server', () => {
  expect(resize('cpx42', {}, { stated: 30 })).toMatchObject({ basis: 'stated', change: 5.49 });
});

test('backups add their share before and after', () => {
  expect(resize('cpx42', { ...OLD, backup_window: '22-02' }).change).toBe(12);
});

test.each([
  ['a retired type', 'cx22', PRICING],
  ['an account in dollars', 'cpx42', { ...PRICING, currency: 'USD' }],
])('the old price of %s is said to be unknown', (_, type, pricing) => {
  const { change, warning } = resize(type, OLD, {}, pricing);
  expect(change).toBeUndefined();
  expect(warning).toContain('which is not known');
});
