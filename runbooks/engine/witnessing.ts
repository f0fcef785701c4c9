import type { Kubernetes } from '../../clients/kubernetes/port.js';
import type { Witness } from '../../model/impact/witness.js';
import type { Work } from './procedure.js';
import type { Session } from './session.js';

/** A session whose reads of the cluster, and of this node's pods, are also shown to the witness. It adds no request. */
export function witnessed(session: Session, nodeName: string, witness: Witness): Session {
  const { kubernetes, clock } = session;
  const overheard: Partial<Record<string | symbol, unknown>> & Pick<Kubernetes, 'view' | 'podsOn'> = {
    async view() {
      const view = await kubernetes.view();
      witness.seeCluster(view);
      return view;
    },
    async podsOn(name) {
      const pods = await kubernetes.podsOn(name);
      if (name === nodeName) witness.seePods(pods, clock.date());
      return pods;
    },
  };
  return {
    ...session,
    kubernetes: new Proxy(kubernetes, {
      get(target, key): unknown {
        const member: unknown = Object.hasOwn(overheard, key) ? overheard[key] : Reflect.get(target, key);
        return typeof member === 'function' ? member.bind(target) : member;
      },
    }),
    emit(event) {
      if (event.type === 'step-done' && event.step === 'shut down') witness.seeShutdown(clock.date());
      if (event.type === 'step-done' && event.step === 'power on') witness.seeBoot(clock.date());
      session.emit(event);
    },
  };
}

/**
 * Reports what a turn did to the workloads. If the turn ended without its health gate, the cluster is read once more
 * first.
 */
export async function testify({ session, guard, job, node }: Work, witness: Witness, isWhole: boolean): Promise<void> {
  if (job.outage !== 'power-cycle' || !witness.lastView) return;
  if (!isWhole) {
    const sent = guard.sent.filter(({ subject }) => subject === node).map(({ act }) => act);
    // A read that waits for an API which is down would hold up the message that says so.
    if (sent.length === 0 || (node.isControlPlane && sent.includes('shut down'))) return;
    if (!(await session.kubernetes.view().catch(() => undefined))) return;
  }
  session.emit({ type: 'workloads-observed', node: node.name, workloads: witness.observations() });
}
