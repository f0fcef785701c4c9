// Scripts read the JSON lines. A release may add steps, event types and fields; it may not drop, rename or reorder any.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { ROOT } from '../support/command.js';
import { STORIES, type Story, type Stream, tellStories } from '../support/event-stories.js';
import { startLab } from '../support/lab.js';

let told: Record<Story, Stream[]>;
beforeAll(async () => {
  const lab = await startLab({ workers: 2 });
  told = await tellStories(lab).finally(lab.down);
});

/** Recorded from version 0.1.0, and never recorded again. */
const recorded = (story: Story): Stream[] =>
  JSON.parse(readFileSync(join(ROOT, `test/fixtures/events/${story}.json`), 'utf8'))
    .map(withFinalPlanUnderLock)
    .map(withNodeInWait)
    .map((stream: Stream) => (story === 'prepare-deploy-finish' ? withoutConcerns(stream) : stream));

/** `finish` makes its final plan before it gives up the lock. The recording has it afterwards. */
function withFinalPlanUnderLock(stream: Stream): Stream {
  if (stream.command !== 'finish') return stream;
  const events = stream.events.filter((event) => !event.endsWith(' final plan'));
  events.splice(events.indexOf('step-started unlock'), 0, 'step-started final plan', 'step-done final plan');
  return { ...stream, events };
}

/** `abort` names the node that it waits for. The recording lacks that field, which is part of an event's line here. */
function withNodeInWait(stream: Stream): Stream {
  return { ...stream, events: stream.events.map((event) => event.replace('see that no apply', '[worker] $&')) };
}

/** The only concern in that recording is a false crash-loop warning. Other recordings have the same fields. */
function withoutConcerns(stream: Stream): Stream {
  const kept = (paths: string[]) => paths.filter((path) => !path.startsWith('plan.concerns[]'));
  return {
    ...stream,
    fields: Object.fromEntries(Object.entries(stream.fields).map(([type, paths]) => [type, kept(paths)])),
  };
}

/** The longest run of the recorded events that still comes in order, so that a diff shows just those that do not. */
function stillInOrder(before: string[], now: string[]): string[] {
  let best: string[][] = Array(now.length + 1).fill([]);
  for (const event of before) {
    const next: string[][] = [[]];
    for (const [index, other] of now.entries()) {
      const [without, earlier] = [best[index + 1]!, next[index]!];
      if (event === other) next.push([...best[index]!, event]);
      else next.push(without.length > earlier.length ? without : earlier);
    }
    best = next;
  }
  return best.at(-1)!;
}

test.each(STORIES)('%s has every recorded step, in order, and every recorded field', (story) => {
  const withoutAdditions = recorded(story).map((before, index): Stream => {
    const now = told[story][index]!;
    const fields = Object.entries(before.fields).map(([type, paths]) => [
      type,
      paths.filter((path) => now.fields[type]?.includes(path)),
    ]);
    return { ...now, events: stillInOrder(before.events, now.events), fields: Object.fromEntries(fields) };
  });
  expect(withoutAdditions).toEqual(recorded(story));
});
