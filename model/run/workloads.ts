import { isNoteworthy } from '../impact/impact.js';
import { titleOf } from '../impact/owners.js';
import { groupBy } from '../util/group.js';
import type { Entry } from './log.js';

type Predicted = NonNullable<Entry<'planned'>['plan']['workloads']>[number];
type Observed = Entry<'workloads-observed'>['workloads'][number];

/** What one workload went through in the whole run, beside what the plan said that it would. */
export interface WorkloadReport {
  readonly kind: string;
  readonly name: string;
  /** Undefined for one that is newer than the plan. */
  readonly predicted: Pick<Predicted, 'effect' | 'reason' | 'fewestReady' | 'roles'> | undefined;
  /** Undefined if no turn was seen to take a pod of it. */
  readonly observed: Omit<Observed, 'kind' | 'name' | 'perNode'> | undefined;
}

/** The workloads that the plan listed, in its order, and any others that lost a pod. */
export function workloadsOf(
  plan: readonly Predicted[],
  turns: readonly Entry<'workloads-observed'>[],
): WorkloadReport[] {
  const seen = groupBy(
    turns.flatMap(({ workloads }) => workloads),
    titleOf,
  );
  const planned = new Set(plan.map(titleOf));
  const foreseen = plan
    .filter((each) => isNoteworthy(each) || (seen.has(titleOf(each)) && !each.perNode))
    .map(({ kind, name, effect, reason, fewestReady, roles }) => ({
      ...{ kind, name, predicted: { effect, reason, fewestReady, roles } },
      observed: sumOf(seen.get(titleOf({ kind, name })) ?? []),
    }));
  const unforeseen = [...seen].flatMap(([title, all]) =>
    all
      .slice(0, 1)
      .filter(({ perNode }) => !perNode && !planned.has(title))
      .map(({ kind, name }) => ({ kind, name, predicted: undefined, observed: sumOf(all) })),
  );
  return [...foreseen, ...unforeseen];
}

function sumOf(turns: readonly Observed[]): WorkloadReport['observed'] {
  const [worst] = [...turns].sort((a, b) => a.fewestReady - b.fewestReady);
  const total = (key: 'evicted' | 'completed' | 'gapMs'): number => turns.reduce((sum, turn) => sum + turn[key], 0);
  return (
    worst && {
      ...{ evicted: total('evicted'), completed: total('completed'), gapMs: total('gapMs') },
      ...{ ready: worst.ready, fewestReady: worst.fewestReady, back: turns.at(-1)?.back ?? false },
    }
  );
}
