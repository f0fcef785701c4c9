import type { AffinityTerm, KubeNode, Pod } from '../kube/objects.js';
import type { LabelSelector } from '../kube/selector.js';

export interface Placed {
  readonly pod: Pod;
  readonly node: KubeNode;
}

export interface Shunner extends Placed {
  readonly term: AffinityTerm;
}

/** Narrows a search for a pod's neighbours. Both lists can hold pods that do not match, and lack none that does. */
export interface Neighbours {
  mayMatch(selector: LabelSelector | null | undefined): readonly Placed[];
  /** The anti-affinity terms of other pods that may be aimed at this one. */
  mayShun(pod: Pod): readonly Shunner[];
}

/** The key under which every pod is filed. */
const ANY = '';

export class PodIndex implements Neighbours {
  readonly #byLabel = new Map<string, Placed[]>();
  readonly #shunners = new Map<string, Shunner[]>();

  add(placed: Placed): void {
    for (const key of keysOf(placed.pod)) file(this.#byLabel, key, placed);
    for (const term of antiTermsOf(placed.pod)) {
      for (const key of keysWanted(term.labelSelector)) file(this.#shunners, key, { ...placed, term });
    }
  }

  mayMatch(selector: LabelSelector | null | undefined): Placed[] {
    const options = keyOptions(selector).map((keys) => keys.map((key) => this.#byLabel.get(key) ?? []));
    const size = (lists: Placed[][]): number => lists.reduce((sum, list) => sum + list.length, 0);
    return options.reduce((best, lists) => (size(lists) < size(best) ? lists : best)).flat();
  }

  mayShun(pod: Pod): Shunner[] {
    return keysOf(pod).flatMap((key) => this.#shunners.get(key) ?? []);
  }
}

export function antiTermsOf(pod: Pod): readonly AffinityTerm[] {
  return pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
}

function keysOf(pod: Pod): string[] {
  return [ANY, ...Object.entries(pod.metadata.labels).map(([key, value]) => `${key}=${value}`)];
}

/** Sets of keys. A pod that the selector matches is filed under some key of each set. */
function keyOptions(selector: LabelSelector | null | undefined): string[][] {
  const exact = Object.entries(selector?.matchLabels ?? {}).map(([key, value]) => [`${key}=${value}`]);
  const among = (selector?.matchExpressions ?? [])
    .filter(({ operator }) => operator === 'In')
    .map(({ key, values }) => [...new Set(values)].map((value) => `${key}=${value}`));
  return [...exact, ...among, [ANY]];
}

function keysWanted(selector: LabelSelector | null | undefined): string[] {
  return keyOptions(selector)[0] ?? [];
}

function file<Item>(index: Map<string, Item[]>, key: string, item: Item): void {
  const items = index.get(key);
  if (items) items.push(item);
  else index.set(key, [item]);
}
