import { formatBytes, parseQuantity } from '../util/quantity.js';
import type { Pod } from './objects.js';

/** Amounts by resource name, in whole numbers so that sums are exact: cpu in thousandths of a core. */
export type Amounts = Map<string, number>;

export function amountsOf(resources: Readonly<Record<string, string>>): Amounts {
  return new Map(
    Object.entries(resources).map(([name, text]) => [
      name,
      Math.round((parseQuantity(text) ?? 0) * (name === 'cpu' ? 1000 : 1)),
    ]),
  );
}

/** What the scheduler counts for a pod: the busiest moment of its life. Sidecars run from their turn to the end. */
export function requestsOf({ spec }: Pod): Amounts {
  const running: Amounts = new Map([['pods', 1]]);
  const peak: Amounts = new Map();
  for (const container of spec.initContainers) {
    const own = amountsOf(container.resources.requests);
    if (container.restartPolicy === 'Always') addTo(running, own);
    else raiseTo(peak, addTo(own, running));
  }
  for (const container of spec.containers) addTo(running, amountsOf(container.resources.requests));
  raiseTo(peak, running);
  // Requests for the pod as a whole replace those of its containers.
  return addTo(new Map([...peak, ...amountsOf(spec.resources.requests)]), amountsOf(spec.overhead));
}

export function totalRequestsOf(pods: readonly Pod[]): Amounts {
  return pods.reduce<Amounts>((total, pod) => addTo(total, requestsOf(pod)), new Map());
}

export function addTo(total: Amounts, more: Amounts, factor = 1): Amounts {
  for (const [name, amount] of more) total.set(name, (total.get(name) ?? 0) + factor * amount);
  return total;
}

export function formatAmount(resource: string, amount: number): string {
  return resource === 'cpu' ? `${amount}m` : formatBytes(amount);
}

function raiseTo(peak: Amounts, other: Amounts): void {
  for (const [name, amount] of other) peak.set(name, Math.max(peak.get(name) ?? 0, amount));
}
