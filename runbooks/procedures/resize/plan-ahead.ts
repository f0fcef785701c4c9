// A node's first plan only decides whether the node may be cordoned, and is never applied. So it can be made while the
// health gate of the node before it pauses.
import { SECOND } from '../../../model/util/duration.js';
import type { Job, Work } from '../../engine/procedure.js';
import { planNodes } from '../../fleet/node-plan.js';
import { attempt } from '../../fleet/reader.js';
import { wishOf } from './hcl-editor.js';

/** How old that plan may be when the node's turn needs it. */
const LONGEST_AGE_MS = 10 * SECOND;

const passedAt = new WeakMap<Job, number>();

/** Plans the next node's resize, once. A refusal or a failure is left for that node's own plan to find and report. */
export function planAhead(work: Work): () => Promise<void> {
  const { session, request, node } = work;
  let next = nextWithoutDelay(work);
  return async () => {
    const job = next;
    next = undefined;
    if (!job?.goal) return;
    const resize = { target: job.target, goal: job.goal };
    const options = { allowAttributes: request.allowAttributes };
    const { value } = await attempt(() => planNodes(session, node.fleet, [resize], options));
    if (value?.refusals.length === 0) passedAt.set(job, session.clock.date());
  };
}

export function hasJustPassed({ session: { clock }, job, wave }: Work): boolean {
  return wave.length === 1 && clock.date() - (passedAt.get(job) ?? -Infinity) <= LONGEST_AGE_MS;
}

/** The next resize, unless a soak, a question, the choice of a wave or an edit of the configuration comes first. */
function nextWithoutDelay({ session: { settings }, request, later: [next] }: Work): Job | undefined {
  if (settings.soak > 0 || settings.interactive || (request.maxUnavailable ?? 1) > 1) return undefined;
  return next?.outage === 'power-cycle' && !next.target.marker && !wishOf(next) ? next : undefined;
}
