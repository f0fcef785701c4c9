import type { Configz, KubeNode } from '../kube/objects.js';
import { allocatableFor, differingResources, type Figures, figuresIn } from './allocatable.js';
import { entriesIn, idOf, isSame, type Setting, type Values, valuesOf } from './values.js';

export interface Expected {
  readonly values: Values;
  /** The settings that must have no keys other than the expected ones. */
  readonly owned: readonly Setting[];
}

export interface Difference {
  readonly key: string;
  /** Null for a key that is not to be set, or is not. */
  readonly expected: string | null;
  readonly live: string | null;
}

/** A running kubelet's settings, compared with what it should have. */
export interface Comparison {
  readonly keysCompared: number;
  readonly allocatable: Figures;
  readonly differences: readonly Difference[];
}

export function compare(expected: Expected, node: KubeNode, configz: Configz): Comparison {
  const live = valuesOf(entriesIn(configz, 'configz'));
  const others = [...live.values()].filter(({ setting }) => !expected.owned.includes(setting));
  const predicted = allocatableFor(node.status.capacity, valuesOf([...others, ...expected.values.values()]));
  const allocatable = figuresIn(node.status.allocatable);
  const figures = differingResources(predicted, allocatable).map((name) => {
    const unit = name === 'cpu' ? 'm' : '';
    return { key: `allocatable.${name}`, expected: `${predicted[name]}${unit}`, live: `${allocatable[name]}${unit}` };
  });
  return { keysCompared: expected.values.size, allocatable, differences: [...differences(expected, live), ...figures] };
}

export function differences({ values, owned }: Expected, live: Values): Difference[] {
  const candidates = valuesOf([
    ...values.values(),
    ...[...live.values()].filter(({ setting }) => owned.includes(setting)),
  ]);
  return [...candidates.values()].flatMap((entry) => {
    const key = idOf(entry);
    const [expected, actual] = [values.get(key)?.value, live.get(key)?.value];
    return isSame(entry.setting, expected, actual) ? [] : [{ key, expected: expected ?? null, live: actual ?? null }];
  });
}

export function describeDifference({ key, expected, live }: Difference): string {
  return `${key} is ${live ?? 'not set'}, and should be ${expected ?? 'unset'}`;
}
