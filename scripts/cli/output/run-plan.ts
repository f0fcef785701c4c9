import { basename } from 'node:path';
import { stopsRun } from '../../../model/consent/concern.js';
import { describeEdits } from '../../../model/hcl/edit.js';
import { counted, listed } from '../../../model/util/text.js';
import type { RunPlan } from '../../../runbooks/engine/events.js';
import { unifiedDiff } from './diff.js';
import { describeConcerns, describeRemaining } from './plan/concerns.js';
import { type Detail, SHORTER, USUAL, VERBOSE } from './plan/detail.js';
import { describeEffects } from './plan/effects.js';
import { consequences, nodeTable } from './plan/nodes.js';
import { linesTaken, wrap } from './wrap.js';

export { describeConcerns } from './plan/concerns.js';
export { change } from './plan/nodes.js';

export interface Room {
  /** The lines that the plan may take. */
  readonly height?: number;
  readonly verbose?: boolean;
}

/** All that the operator should read before agreeing, in as much detail as fits the screen. */
export function describePlan(plan: RunPlan, width = Infinity, { height = Infinity, verbose }: Room = {}): string {
  if (verbose) return layOut(plan, VERBOSE, width);
  const layouts = [USUAL, ...SHORTER].map((detail) => ({ detail, text: layOut(plan, detail, width) }));
  const fitting = layouts.find(({ text }) => linesTaken(text, width) <= height);
  // If no layout fits, the plan scrolls anyway, so use the shortest one that still shows every concern.
  const whole = layouts.findLast(({ detail }) => detail.allConcerns);
  return (fitting ?? whole)?.text ?? '';
}

function layOut(plan: RunPlan, detail: Detail, width: number): string {
  const { cluster, nodes, concerns } = plan;
  const isCut = !detail.allConcerns;
  const facts = [...(nodes.length > 0 ? consequences(plan) : []), ...(detail.diff ? [] : editsInBrief(plan))];
  const ofNodes = [nodes.length > 0 && nodeTable(plan, width, detail.allColumns), wrap(facts.join('\n'), width, '  ')];
  return [
    wrap(`Cluster: context ${cluster.context}, API ${cluster.server}`, width, '  '),
    describeConcerns(concerns.filter(stopsRun), width),
    describeEffects(plan, detail, width),
    ofNodes.filter(Boolean).join('\n'),
    ...(detail.diff ? editsOf(plan) : []),
    describeRemaining(plan, detail, width),
    isCut && wrap('This is cut to fit the screen; --verbose shows it all.', width),
  ]
    .filter(Boolean)
    .join(detail.blankLines ? '\n\n' : '\n');
}

function editsOf({ edit, hclEdits = [] }: RunPlan): string[] {
  return [edit ? unifiedDiff(basename(edit.file), edit.before, edit.after) : '', describeEdits(hclEdits)];
}

function editsInBrief({ edit, hclEdits = [] }: RunPlan): string[] {
  const files = [...new Set(hclEdits.map(({ file, where }) => file ?? where))];
  const places = edit ? basename(edit.file) : `${counted(hclEdits.length, 'place')} in ${listed(files, 3)}`;
  return edit || hclEdits.length > 0 ? [`Edit: ${places}; --verbose shows the lines.`] : [];
}
