import { expect } from 'vitest';
import { timelineOf } from '../../simulation/history/timeline.js';
import type { Act, ActName, Actor, Command, Ending, NodeScene } from '../../simulation/record.js';
import { type Cast, scenario, type ScenarioOptions, type Told } from '../../simulation/scenario.js';

export const CP = 'prod-cp-0';
export const WORKER = 'prod-worker-0';
export const NEXT_WORKER = 'prod-worker-1';
export const MINUTE = 60_000;

/** Tells a story that must break no rule. A failure shows the timeline. */
export async function tell(options: ScenarioOptions, story: (cast: Cast) => Promise<void>): Promise<Told> {
  const told = await scenario(options, story);
  if (told.violations.length > 0) expect.fail(timelineOf(told));
  return told;
}

export function resize(...nodes: string[]): Command {
  return { name: 'apply', nodes, to: 'cax21' };
}

/** The nodes to which this has been done so far, once for each time. */
export function done({ world }: Pick<Cast, 'world'>, act: ActName, by?: Actor): (string | undefined)[] {
  return world.stage.entries
    .filter((entry): entry is typeof entry & Act => entry.kind === 'act')
    .filter((entry) => entry.act === act && (by ?? entry.by) === entry.by)
    .map(({ node }) => node);
}

export function nodeNow({ world }: Pick<Cast, 'world'>, name: string): NodeScene | undefined {
  return world.stage.scene.nodes.find((node) => node.name === name);
}

/** The exit code, with all that the run showed and said. */
export function outcomeOf({ exit, concerns = [], message }: Ending): { exit: Ending['exit']; said: string } {
  return { exit, said: [...concerns, message].join('\n') };
}

export const IN_SERVICE = { status: 'running', ready: true, cordonBy: undefined, marker: undefined, inJournal: false };
