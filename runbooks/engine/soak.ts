// What the end of a run does with the journal's soak, which keeps a baseline for later runs.
import type { Soak } from '../../model/stored/journal.js';
import type { Fleet } from '../fleet/fleet.js';
import { beginsOutage, type Job, type Procedure } from './procedure.js';

/** The node whose `abort` writes the soak off: its own, or the first if that is gone. */
export function nodeToAbort({ node }: Soak, { nodes }: Fleet): string {
  return nodes.some(({ name }) => name === node) ? node : (nodes[0]?.name ?? node);
}

/** Whether a run whose verdict has passed has seen the soak to its end, or was told to give it up. */
export function endsSoak(procedure: Procedure, fleet: Fleet, jobs: readonly Job[], date: number): boolean {
  const { soak } = fleet.journal;
  if (!soak || procedure.leaves === 'handed-over') return false;
  if (procedure.purpose === 'gives up') return jobs.some(({ target }) => target.name === nodeToAbort(soak, fleet));
  return Date.parse(soak.until) <= date || jobs.some(beginsOutage);
}
