import type { Concern } from '../../model/consent/concern.js';
import { floatingIpConcerns, impactConcerns } from '../../model/impact/concerns.js';
import type { FloatingAddress } from '../../model/impact/impact.js';
import { impactOfRun } from '../../model/impact/run-impact.js';
import { powerCycled, takenDown } from './check.js';
import { turnOf } from './turns.js';
import type { RunPlan } from '../engine/events.js';
import type { Job } from '../engine/procedure.js';
import type { Session } from '../engine/session.js';
import type { Fleet } from '../fleet/fleet.js';

interface Foresight extends Pick<RunPlan, 'workloads' | 'floatingIps' | 'estimate'> {
  readonly concerns: readonly Concern[];
}

/** What these jobs would do to the applications, and how long they would take. `waves` counts waves or moves. */
export async function foresee(
  session: Session,
  { view }: Fleet,
  jobs: readonly Job[],
  waves?: number,
): Promise<Foresight> {
  const { drain, timeouts, nodeEstimate: nodeMs, soak: soakMs } = session.settings;
  const cycled = powerCycled(jobs);
  const turns = cycled.map(turnOf);
  const terms = { ...drain, killJobs: session.accepted.includes('kill-jobs'), limitMs: timeouts.drain };
  const workloads = turns.length > 0 ? impactOfRun(view, turns, terms) : [];
  const floatingIps = await floatingIpsOf(session, cycled);
  const nodeNames = turns.map(({ nodeName }) => nodeName);
  const nodes = waves ?? takenDown(jobs).length;
  return {
    workloads,
    floatingIps,
    estimate: nodes > 0 ? { totalMs: nodes * nodeMs + (nodes - 1) * soakMs, nodeMs, soakMs } : undefined,
    concerns: [...impactConcerns(view, nodeNames, workloads), ...floatingIpConcerns(floatingIps)],
  };
}

/** If the address cannot be looked up, its id is shown, so that the warning is not lost. */
function floatingIpsOf(session: Session, jobs: readonly Job[]): Promise<FloatingAddress[]> {
  return Promise.all(
    jobs.flatMap(({ target: { name: node, server } }) =>
      (server.public_net.floating_ips ?? []).map((id) =>
        session.hetzner.floatingIp(id).then(
          ({ ip }) => ({ ip, node }),
          () => ({ ip: `with id ${id}`, node }),
        ),
      ),
    ),
  );
}
