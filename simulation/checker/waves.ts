// Workers that go out together.
import type { NodeScene, Scene } from '../record.js';
import { type ActEntry, isInHand, nodeIn, type RunStory, type Story, type Violation } from './story.js';

/**
 * The nodes that may be out beside this one: workers that this run has in hand, up to the number that the operator
 * allows. A wave that was cut short is also brought back as a whole, but none of its nodes is then taken out anew.
 */
export function matesOf({ nodes }: Scene, node: NodeScene, run: RunStory, act: ActEntry): NodeScene[] {
  const { name, maxUnavailable = 1 } = run.start.command;
  if (name !== 'apply' || node.isControlPlane) return [];
  const isTakenUp = (other: NodeScene): boolean =>
    run.steps.some((step) => step.node === other.name && step.at <= act.at) ||
    isInHand(nodeIn(run.start.scene, other.name));
  const mates = nodes.filter((other) => other !== node && !other.isControlPlane && isInHand(other) && isTakenUp(other));
  return mates.length < maxUnavailable ? mates : [];
}

export function unrulyWaves(story: Story): Violation[] {
  return story.runs
    .filter(({ start }) => start.command.name === 'apply')
    .flatMap((run) => run.acts.flatMap((act) => (beginsOutage(act) ? judge(run, act) : [])));
}

function beginsOutage({ act, scene, node }: ActEntry): boolean {
  return act === 'mark' && nodeIn(scene, node).k3sRuns && !isInHand(nodeIn(scene, node));
}

function judge(run: RunStory, entry: ActEntry): Violation[] {
  const earlier = run.acts.filter(({ at }) => at < entry.at);
  const did = (act: string, node: string | undefined): boolean =>
    earlier.some((each) => each.act === act && each.node === node);
  const taken = earlier.filter(({ act, node }) => act === 'mark' && node !== entry.node).map(({ node }) => node);
  const found = (rule: string, text: string): Violation[] => [
    { rule, message: `run ${run.id} began on ${String(entry.node)}, ${text}`, entry },
  ];
  const failure = run.steps.find(
    ({ state, node, at }) => state === 'failed' && node !== undefined && at < entry.decidedAt && isFatal(run, at),
  );
  if (failure) return found('wave-after-failure', `after "${failure.step}" had failed on ${String(failure.node)}`);
  const out = taken.find((name) => nodeIn(entry.scene, name).marker !== undefined && !did('unmark', name));
  // A marker also goes with a Node that somebody deletes.
  const hasCanary =
    taken.some((name) => !isInHand(nodeIn(entry.scene, name))) ||
    earlier.some(({ act, node }) => act === 'unmark' && node !== undefined);
  return out !== undefined && !hasCanary ? found('first-wave-not-alone', `while ${out}, its first node, was out`) : [];
}

/** A step that a run can do without may fail too. Such a run still ends well, or fails later for another reason. */
function isFatal({ end, steps }: RunStory, at: number): boolean {
  return end?.exit === 1 && steps.every((step) => step.state !== 'failed' || step.at <= at);
}
