import { type Deed, HARMS } from './harms.js';
import { REMOVAL_HARMS } from './removals.js';
import { awakeSince, nodeIn, type Story, type Violation, wordsOf } from './story.js';

const ALL_HARMS = [...HARMS, ...REMOVAL_HARMS];

/** How long the guard's reads take. Before a power-on they include a plan, which probes Terraform's lock. */
const GUARD_MS = 1000;
const GUARD_WITH_PLAN_MS = 4000;
/** A process cannot tell a pause this short from a busy machine. */
const UNNOTICED_PAUSE_MS = 10_000;

/** Judges each act that can hurt against the scene in which it was done. */
export function harmfulActs(story: Story): Violation[] {
  return story.runs.flatMap((run) => run.acts.flatMap((act) => judge({ story, run, act })));
}

function judge(deed: Deed): Violation[] {
  const { story, act } = deed;
  return ALL_HARMS.filter(({ acts }) => acts.includes(act.act)).flatMap(({ rule, find }) => {
    const name = act.node ?? act.scene.nodes[0]?.name;
    const harm = find(act.scene, nodeIn(act.scene, name), deed);
    if (!harm) return [];
    const message = `run ${String(act.by)} did "${act.act}"${act.node ? ` to ${act.node}` : ''}, and ${harm}`;
    // The blind spot: Hetzner takes no fencing token, so what came about after the guard's reads cannot be prevented.
    const brief = { pauses: deed.run.pauses.filter(({ from, to }) => to - from <= UNNOTICED_PAUSE_MS) };
    const readsBegan = awakeSince(brief, act.decidedAt, act.act === 'poweron' ? GUARD_WITH_PLAN_MS : GUARD_MS);
    const wasInSight = story
      .scenesBetween(readsBegan, act.decidedAt)
      .every((scene) => find(scene, nodeIn(scene, name), deed));
    if (wasInSight) return [{ rule, message, entry: act }];
    return keptQuiet(deed)
      ? [{ rule: 'harm-kept-quiet', message: `${message}; it was paused, and never said so`, entry: act }]
      : [];
  });
}

/** A run that was paused between its guard and its act can tell that from its clock, and must report the act. */
function keptQuiet({ run, act }: Deed): boolean {
  const wasPaused = run.pauses.some(({ from, to }) => from >= act.decidedAt && to <= act.at && to - from > 30_000);
  const hurts = ['shutdown', 'poweroff', 'apply', 'poweron', 'restart-k3s', 'drain', 'apply-deletion'].includes(
    act.act,
  );
  if (!wasPaused || !hurts || typeof run.end?.exit !== 'number') return false;
  return !/stopped for|had been sent/.test(wordsOf(run));
}
