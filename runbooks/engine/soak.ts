// What the end of a run does with the journal's soak, which keeps a baseline for later runs.
import type { Baseline } from '../../model/kube/baseline.js';
import { type Soak, soakOn } from '../../model/stored/journal.js';
import type { Fleet } from '../fleet/fleet.js';
import { record } from './exclusive.js';
import { writeSoak } from './journal.js';
import { beginsOutage, type Job, type Procedure, type Run } from './procedure.js';

/** The node whose `abort` writes the soak off: its own, or the first if that is gone. */
export function nodeToAbort({ node }: Soak, { nodes }: Fleet): string {
  return nodes.some(({ name }) => name === node) ? node : (nodes[0]?.name ?? node);
}

/**
 * After a verdict that found the workloads worse, so that a rerun does not take them for the normal state. Returns the
 * sentence that tells how to accept them.
 */
export async function keepBaseline(run: Run, fleet: Fleet, baseline: Baseline, disturbed?: string): Promise<string> {
  const { session } = run;
  if (disturbed !== undefined) {
    const kept = soakOn(disturbed, baseline, session.clock.date());
    await record(run, () => writeSoak(session, kept)).catch(() => undefined);
  }
  const node = disturbed ?? (fleet.journal.soak && nodeToAbort(fleet.journal.soak, fleet));
  return node ? ` If that is expected, run "k3s-rescale abort ${node}".` : '';
}

/** Whether a run whose verdict has passed has seen the soak to its end, or was told to give it up. */
export function endsSoak(procedure: Procedure, fleet: Fleet, jobs: readonly Job[], date: number): boolean {
  const { soak } = fleet.journal;
  if (!soak || procedure.leaves === 'handed-over') return false;
  if (procedure.purpose === 'gives up') return jobs.some(({ target }) => target.name === nodeToAbort(soak, fleet));
  return Date.parse(soak.until) <= date || jobs.some(beginsOutage);
}
