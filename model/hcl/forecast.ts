// What the servers would be with the files in some state, as far as reading the files can tell.
import { Modules } from './modules.js';
import type { Sources } from './sources.js';
import { plain, scalarsIn, type Value } from './values.js';

/** One argument of one server: its value in the plan, and the value that it should get. */
export interface Goal {
  readonly address: string;
  readonly argument: 'server_type' | 'keep_disk';
  readonly configured: string | boolean;
  readonly wanted: string | boolean;
  /**
   * The value that it should get later in the same run. It gets that early if the files cannot set it apart from
   * another server.
   */
  readonly later?: string | boolean;
}

export interface Forecast {
  readonly modules: Modules;
  readonly valueOf: (goal: Goal) => Value;
  /** Undefined if it may have changed to an unknown value. */
  readonly outcomeOf: (goal: Goal) => Goal['wanted'] | undefined;
}

/** Returns the forecast for any edit of `saved`, which are the files that the plan was made from. */
export function forecaster(saved: Sources, variables: ReadonlyMap<string, unknown>): (edited: Sources) => Forecast {
  const reader = (modules: Modules): Forecast['valueOf'] => {
    const values = new Map<Goal, Value>();
    return (goal) => {
      const value = values.get(goal) ?? modules.argumentOf(goal.address, goal.argument, false);
      values.set(goal, value);
      return value;
    };
  };
  const savedValueOf = reader(new Modules(saved, variables));
  return (edited) => {
    const modules = new Modules(edited, variables);
    const valueOf = reader(modules);
    const outcomeOf: Forecast['outcomeOf'] = (goal) => {
      const [before, after] = [savedValueOf(goal), valueOf(goal)];
      // A value that we cannot evaluate counts as unchanged while none of its possible inputs has changed.
      const isSame = before.kind === after.kind && fingerprint(before, goal) === fingerprint(after, goal);
      return isSame ? goal.configured : normalised(after, goal);
    };
    return { modules, valueOf, outcomeOf };
  };
}

export function normalised(value: Value, { argument }: Goal): Goal['wanted'] | undefined {
  if (value.kind !== 'scalar') return undefined;
  const text = String(value.value).toLowerCase();
  return argument === 'keep_disk' ? text === 'true' : text;
}

function fingerprint(value: Value, goal: Goal): string {
  const isOfItsKind = (part: Value): boolean =>
    value.kind === 'scalar' ||
    (goal.argument === 'keep_disk' ? /^(true|false)$/ : /^[a-z]+\d+$/i).test(String(plain(part)));
  return scalarsIn(value)
    .filter(isOfItsKind)
    .map((part) => normalised(part, goal))
    .join();
}
