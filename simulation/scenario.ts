import type { FaultName } from '../lab/faults.js';
import { loadParser } from '../model/hcl/parse.js';
import { loadProcedures } from '../runbooks/procedures/perform.js';
import { check, type Rule } from './checker/check.js';
import type { Violation } from './checker/story.js';
import { Operator } from './operator.js';
import type { Chronicle } from './record.js';
import { turnOn } from './world/faults.js';
import { meddle, type MeddlingName } from './world/people.js';
import { PLAIN_SETUP, type Setup } from './world/setup.js';
import { World } from './world/world.js';

export interface ScenarioOptions extends Partial<Setup> {
  readonly seed?: number;
  /** Whether the second operator works on the first one's computer. */
  readonly sharedComputer?: boolean;
}

/** The world, the people and the actions that a story can use. */
export interface Cast {
  readonly world: World;
  readonly operator: Operator;
  /** Each has a checkout of their own. */
  readonly colleague: Operator;
  readonly pipeline: Operator;
  readonly sleep: (milliseconds: number) => Promise<void>;
  readonly fault: (name: FaultName, node: string) => void;
  /** A meddling that needs a checkout uses the first operator's, unless `by` is given. */
  readonly meddle: (name: MeddlingName, node: string, by?: Operator) => Promise<void>;
}

export interface Told extends Chronicle {
  readonly violations: readonly Violation[];
}

/** No timeout of a simulated run comes near this. */
const LONGEST_MS = 6 * 3_600_000;

/** Tells one story in a fresh world, and has the checker judge it. Time passes whenever the story waits. */
export async function scenario(
  options: ScenarioOptions,
  story: (cast: Cast) => Promise<void>,
  moreRules?: readonly Rule[],
): Promise<Told> {
  // Loading a module takes real time, of which the loop lets none pass.
  await Promise.all([loadProcedures(), options.hclFile && loadParser()]);
  const { seed = 1, sharedComputer = false, ...setup } = options;
  const world = new World({ ...PLAIN_SETUP, ...setup }, seed);
  const { stage } = world;
  const operator = new Operator(world, 'ada', { name: 'laptop', processes: [] });
  const cast: Cast = {
    world,
    operator,
    colleague: new Operator(world, 'ben', sharedComputer ? operator.computer : { name: 'desktop', processes: [] }),
    pipeline: new Operator(world, 'ci', { name: 'runner', processes: [] }),
    sleep: (milliseconds) => stage.loop.sleep(milliseconds),
    fault: (name, node) => turnOn(world, name, world.host(node)),
    meddle: (name, node, by = operator) => meddle(world, name, world.host(node), by.copy),
  };
  if (!(await stage.loop.drive(story(cast), LONGEST_MS))) stage.note({ kind: 'stuck' });
  const { entries, scenes } = stage;
  return { entries, scenes, violations: check({ entries, scenes }, moreRules) };
}
