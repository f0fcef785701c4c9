import type { Scene } from '../record.js';
import { type ActEntry, isInHand, nodeIn, type RunStory, type Story, type Violation } from './story.js';

/** What the pause between two nodes has shown must stop the next node, in that run and in its rerun. */
export function ignoredSoaks(story: Story): Violation[] {
  return story.runs.flatMap((run) => {
    const soaks = run.steps.filter(({ step, state }) => step === 'soak' && state === 'done');
    return soaks.flatMap((soak) => {
      const next = nextCordon(story, soak.at);
      const trouble = next && troubleIn(story, run, soak.at, next);
      if (!next || !trouble) return [];
      const message = `run ${String(next.by)} went on to ${String(next.node)}, although ${trouble} since the soak of run ${run.id}`;
      return { rule: 'soak-ignored', message, entry: next };
    });
  });
}

/** The next cordon of a healthy, unmarked node. There is none if an `abort` or a `restore` has started first. */
function nextCordon(story: Story, since: number): ActEntry | undefined {
  for (const entry of story.entriesBetween(since, Infinity)) {
    if (entry.kind === 'started' && ['abort', 'restore'].includes(entry.command.name)) return undefined;
    if (entry.kind !== 'act' || entry.act !== 'cordon' || typeof entry.by !== 'number') continue;
    const node = nodeIn(entry.scene, entry.node);
    if (node.k3sRuns && node.marker === undefined) return entry;
  }
  return undefined;
}

function troubleIn(story: Story, run: RunStory, soakEnd: number, next: ActEntry): string | undefined {
  const previous = run.acts.findLast(({ act, at }) => act === 'uncordon' && at <= soakEnd);
  if (!previous || (next.by !== run.id && story.wasDisturbed(previous.at, next.at, 'remove-journal'))) return undefined;
  const since = story.scenesBetween(soakEnd, next.decidedAt);
  // The product says that it does not wait for a workload that has no ready pod when the run begins.
  const idle = run.start.scene.workloads.filter(({ serving }) => serving === 0).map(({ name }) => name);
  const isDegraded = ({ workloads }: Scene): boolean =>
    workloads.some(({ name, degraded }) => degraded && !idle.includes(name));
  if (!isDegraded(previous.scene) && since.every(isDegraded)) return 'a workload has been degraded';
  const isDead = (scene: Scene): boolean => !nodeIn(scene, previous.node).k3sRuns;
  const isOther = next.node !== previous.node && !isInHand(nodeIn(run.start.scene, next.node));
  return next.by === run.id && isOther && since.every(isDead)
    ? `k3s on ${String(previous.node)} has been down`
    : undefined;
}
