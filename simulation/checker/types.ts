import type { ActEntry, RunStory, Story, Violation } from './story.js';

/** Only the requested types change, each once. */
export function typeChanges(story: Story): Violation[] {
  return story.runs.flatMap((run) =>
    run.acts
      .filter(({ act }) => act === 'change-type')
      .flatMap((act, index, all) => {
        const { node = '', detail: type } = act;
        const before = all.slice(0, index).find((other) => other.node === node && other.detail !== type);
        const message = `run ${run.id} changed ${node} to ${String(type)}`;
        if (before) return { rule: 'changed-twice', message: `${message}, after ${String(before.detail)}`, entry: act };
        // A run also finishes what an earlier one was asked for.
        const isAskedFor = story.runs.some((each) => each.start.at <= act.at && asksFor(each, act));
        return isAskedFor
          ? []
          : { rule: 'unrequested-type', message: `${message}, which nobody had asked for`, entry: act };
      }),
  );
}

function asksFor({ start, end }: RunStory, { node = '', detail: type }: ActEntry): boolean {
  const { name, nodes = [], to } = start.command;
  if (name !== 'apply' && name !== 'prepare') return false;
  const isSelected = nodes.length === 0 || nodes.includes(node);
  const isUnfinished = start.scene.nodes.some((each) => each.name === node && (each.marker ?? each.inJournal));
  const configured = [start.wishes, end?.wishes].map((wishes) => wishes?.types[node]);
  return (
    (isSelected && to?.split(',').includes(type ?? '') === true) ||
    ((isSelected || isUnfinished) && configured.includes(type))
  );
}
