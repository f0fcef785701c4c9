import type { Story, Violation } from './story.js';

/**
 * A product that always gave up safely would pass every other rule, so this one requires an undisturbed run to succeed.
 * It is only for generated histories, because a written one may disturb the world without a note in the record.
 */
export function undisturbedFailures(story: Story): Violation[] {
  const [first, second] = story.runs;
  // The Job may outlast the wait for it.
  const failed = first?.steps.find(({ state, step }) => state === 'failed' && step !== 'running work');
  const end = first?.end;
  if (!failed || !end || end.exit === 0 || (second && second.start.at < end.at)) return [];
  if (story.entriesBetween(0, end.at).some(({ kind }) => kind === 'disturbance' || kind === 'signal')) return [];
  const message = `run 1 failed in "${failed.step}", although nothing was amiss`;
  return [{ rule: 'fails-undisturbed', message, entry: end }];
}
