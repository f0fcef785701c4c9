import type { AffinityTerm, Pod } from '../kube/objects.js';
import type { LabelSelector } from '../kube/selector.js';

interface Shunner {
  readonly pod: Pod;
  readonly term: AffinityTerm;
}

/** The key under which every pod is filed. */
const ANY = '';

/** Narrows a search for a pod's neighbours. Both lists may include pods that do not match, but omit none that do. */
export class PodIndex {
  readonly #byLabel = new Map<string, Pod[]>();
  readonly #shunners = new Map<string, Shunner[]>();

  constructor(pods: readonly Pod[]) {
    for (const pod of pods) {
      for (const key of keysOf(pod)) file(this.#byLabel, key, pod);
      for (const term of antiTermsOf(pod)) {
        for (const key of keysWanted(term.labelSelector)) file(this.#shunners, key, { pod, term });
      }
    }
  }

  mayMatch(selector: LabelSelector | null | undefined): Pod[] {
    const options = keyOptions(selector).map((keys) => keys.map((key) => this.#byLabel.get(key) ?? []));
    const size = (lists: Pod[][]): number => lists.reduce((sum, list) => sum + list.length, 0);
    return options.reduce((best, lists) => (size(lists) < size(best) ? lists : best)).flat();
  }

  /** The anti-affinity terms that may be aimed at this pod. */
  mayShun(pod: Pod): Shunner[] {
    return keysOf(pod).flatMap((key) => this.#shunners.get(key) ?? []);
  }
}

export function affinityTermsOf(pod: Pod): readonly AffinityTerm[] {
  return pod.spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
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
