import type { NodeScene } from '../record.js';
import { isInHand, isTurnover, precautionsIn, type Story, type Violation } from './story.js';
import { membershipFlaws } from './turnover.js';

/** Every run ends, and once nothing is disturbed any more, running again leads back to a whole cluster. */
export function unfinished({ entries, runs }: Story): Violation[] {
  const entry = entries.at(-1);
  if (entry?.kind === 'stuck') return [{ rule: 'never-ends', message: 'a run neither exited nor gave up', entry }];
  if (entry?.kind !== 'over') return [];
  const { nodes, held, remains } = entry.scene;
  const calm = entries.find(({ kind }) => kind === 'calm')?.at ?? 0;
  const rerun = runs.findLast(({ start }) => start.at >= calm);
  const problems = [
    rerun && rerun.end?.exit !== 0 && 'the last rerun failed',
    held && 'kured and upgrades are still held',
    ...precautionsIn(entry.scene),
    ...remains.map(({ name, what }) => `the ${what} of ${name} is left`),
    ...(runs.some(({ start }) => isTurnover(start.command)) ? membershipFlaws(entry.scene) : []),
    ...nodes.map((node) => flawOf(node) && `${node.name} ${String(flawOf(node))}`),
  ].filter(Boolean);
  return problems.length === 0 ? [] : [{ rule: 'rerun-fails', message: problems.join('; '), entry }];
}

function flawOf(node: NodeScene): string | false {
  if (node.status !== 'running') return `is ${node.status}`;
  if (isInHand(node)) return 'is still marked, or in the journal';
  if (!node.typeInState) return 'is not in the state';
  if (node.retired) return 'would not start k3s again';
  return !node.k3sRuns && 'has no k3s';
}
