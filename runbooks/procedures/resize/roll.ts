import { readClusterView } from '../../../clients/kubernetes/cluster-view.js';
import { healthBaseline } from '../../../model/rules/take-baseline.js';
import { Pace } from '../../operator/pace.js';
import type { NodeResult } from '../../engine/events.js';
import { ask } from '../../engine/session.js';
import { beginsOutage } from './jobs.js';
import type { Review } from './review.js';
import { takeTurn } from './take-turn.js';
import { type Run, Turn } from './turn.js';

/** Each node's turn, at the run's pace. */
export async function rollResizes(run: Run, { jobs, plan }: Review): Promise<NodeResult[]> {
  const { session } = run;
  const results: NodeResult[] = [];
  const pace = new Pace(
    session,
    jobs.map((job) => ({ node: job.target.name, takesNodeOut: beginsOutage(job), isBrief: !job.changesType })),
  );
  for (const [index, job] of jobs.entries()) {
    const turn = new Turn(run, job);
    const result = await pace.take(turn, () => {
      turn.announce(index + 1, plan.nodes.length);
      return takeTurn(turn);
    });
    session.emit({ type: 'node-finished', result });
    results.push(result);
    // Until now the baseline was an earlier run's, or that of a cluster with a node out.
    if (job.work !== 'resize' && job.disrupts && index < jobs.length - 1) {
      run.baseline = healthBaseline(await ask(session, 'read the cluster', () => readClusterView(session.kubectl)));
    }
  }
  return results;
}
