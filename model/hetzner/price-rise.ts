/** When today's list prices took effect. A server that was running keeps its price until its type changes. */
export const PRICE_RISE = '2026-06-15T06:00:00Z';

export const PRICE_RISE_DAY = PRICE_RISE.slice(0, 10);

type Prices = Readonly<Record<string, number>>;

// Net EUR per month without IPv4, from Hetzner's notice of the rise. It does not say what retired types pay.
// prettier-ignore
const EUROPE: Prices = {
  cx23: 3.99, cx33: 6.49, cx43: 11.99, cx53: 22.49,
  cax11: 4.49, cax21: 7.99, cax31: 15.99, cax41: 31.49,
  cpx22: 7.99, cpx32: 13.99, cpx42: 25.49, cpx52: 36.49, cpx62: 50.49,
  ccx13: 15.99, ccx23: 31.49, ccx33: 62.49, ccx43: 124.99, ccx53: 249.99, ccx63: 374.49,
};
// prettier-ignore
const AMERICA: Prices = {
  cpx11: 5.99, cpx21: 11.99, cpx31: 20.99, cpx41: 38.99, cpx51: 77.99,
  ccx13: 16.99, ccx23: 33.99, ccx33: 64.99, ccx43: 129.99, ccx53: 259.99, ccx63: 389.99,
};
// prettier-ignore
const SINGAPORE: Prices = {
  cpx12: 7.99, cpx22: 15.99, cpx32: 32.49, cpx42: 55.99, cpx52: 77.99, cpx62: 100.49,
  ccx13: 27.49, ccx23: 51.49, ccx33: 96.99, ccx43: 178.49, ccx53: 382.49, ccx63: 626.99,
};

const BY_LOCATION = new Map(
  Object.entries({ fsn1: EUROPE, nbg1: EUROPE, hel1: EUROPE, ash: AMERICA, hil: AMERICA, sin: SINGAPORE }),
);

/** Net EUR per month before the rise. */
export function earlierPrice(type: string, location: string): number | undefined {
  const prices = BY_LOCATION.get(location) ?? {};
  return Object.hasOwn(prices, type) ? prices[type] : undefined;
}
