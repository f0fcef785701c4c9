import { describeConcern, isRefusal } from '../../model/consent/concern.js';
import { diskAfter, isSoldOut } from '../../model/hetzner/objects.js';
import { stopsApi } from '../../model/kube/etcd.js';
import { servesApi } from '../../model/kube/objects.js';
import type { HeldAddress, Marker } from '../../model/stored/marker.js';
import { Failure } from '../../model/util/errors.js';
import { runChecks } from '../checks/list.js';
import { isRecorded, markWithoutNode, writeMarker } from '../engine/journal.js';
import { whileBusy } from '../engine/power.js';
import type { Work } from '../engine/procedure.js';
import { done, missing, once, type Step, waiting, waitingOn } from '../engine/runner.js';
import { holdsDatastore, snapshotSources } from '../fleet/guests.js';
import { attachedTo } from './attachments.js';
import { backUp } from './back-up.js';
import { floatingIpsOn } from './floating-ips.js';

/**
 * Repeats the checks whose result can have changed since the run began. A failing one gets time to pass, because the
 * previous node has only just come back.
 */
export function preflight({ session, request, job, node }: Work, more?: () => Promise<string[]>): Step {
  return {
    name: 'preflight',
    limit: 'answer',
    async check() {
      const [fleet, details, types] = await Promise.all([
        node.readFleet(),
        job.outage === 'power-cycle' ? session.kubernetes.details() : undefined,
        job.goal ? session.hetzner.serverTypes() : node.fleet.types,
      ]);
      const { name, server, type, marker } = node;
      const busy = whileBusy(server);
      if (busy) return busy;
      if (type !== node.target.server.server_type.name) {
        throw new Failure(`${name} has been changed to ${type} by somebody else since this run began.`);
      }
      const mayBeOff = marker?.shutdownAsked === true || (job.removal && job.target.server.status === 'off');
      if (server.status === 'off' && !mayBeOff) return waiting(`${name} has been turned off`);
      const outage = [{ ...job, target: node.seen }];
      const view = { ...fleet.view, details };
      const concerns = await runChecks('turn', { session, request, fleet: { ...fleet, view, types }, outage });
      return waitingOn([...concerns.filter(isRefusal).map(describeConcern), ...((await more?.()) ?? [])]);
    },
  };
}

/** Once per run, and again before each control plane. */
export function snapshot(work: Work): Step {
  const { session, guard, job, node } = work;
  const take = async (): Promise<undefined> => {
    const asksItself = node.isControlPlane && node.host && !job.removal;
    const own = asksItself ? (node.guest ?? (await node.measure())) : undefined;
    // A copy on a server that is deleted would go with it.
    const others = snapshotSources(node.fleet.guests).filter(({ host }) => !job.removal || host.name !== node.name);
    const source = own && holdsDatastore(own) ? own : others[0];
    if (source) await backUp(work, node, source, `pre-${job.removal ? work.command : (job.goal?.to ?? node.type)}`);
    else if (!session.accepted.includes('no-snapshot')) {
      throw new Failure(
        'No control plane that holds the datastore answers, so no snapshot can be taken. Run this again.',
      );
    }
  };
  const when = (): boolean =>
    (node.server.status === 'running' || job.removal !== undefined) && (node.isControlPlane || !guard.hasBackedUp);
  return { ...once('snapshot', 'snapshot', take), when };
}

/**
 * The kubeconfig may lead to this very node, through DNS or a load balancer, so we always route through another member.
 */
export function useAnotherMember({ route, job, node }: Work): Step {
  const reroute = async (): Promise<string> => {
    const others = node.fleet.nodes.filter((other) => other.name !== node.name && other.node && servesApi(other.node));
    const through = await route.through(others.map(({ server }) => server));
    return through
      ? `through ${through.name}`
      : 'none can be reached directly; if the kubeconfig points at this node, the run waits until it is back';
  };
  const when = (): boolean =>
    node.isControlPlane && (job.removal !== undefined || !stopsApi(node.fleet.view, node.nodeName));
  return { ...once('use another control plane', 'answer', reroute), when };
}

/**
 * Waits for any obstacle to the shutdown to clear, then records that the server may go off at any moment. The guard
 * checks once more when the shutdown is sent.
 */
export function lastLook(work: Work): Step {
  const {
    session,
    guard,
    command,
    job: { goal },
    node,
  } = work;
  let floatingIps: HeldAddress[] | undefined;
  const wanted = (marker: Marker): Marker => ({
    ...marker,
    command,
    to: marker.removal ? marker.to : { type: goal?.to ?? node.type, diskGb: diskAfter(node.server, goal) },
    attached: attachedTo(node),
    floatingIps: marker.floatingIps ?? (floatingIps?.length ? floatingIps : undefined),
    shutdownAsked: true,
  });
  let isClear = false;
  return {
    name: 'last look',
    limit: 'answer',
    async check() {
      floatingIps ??= await floatingIpsOn(work);
      const obstacles = isClear ? [] : await guard.obstacles('shut down', node);
      if (obstacles.length > 0) return waitingOn(obstacles);
      if (!isClear) await requireStock(work);
      isClear = true;
      // The steps after the power-on go by this marker, and the API may be down by then.
      const seen = await (work.job.removal ? node.readNode() : node.requireNode());
      if (!node.marker) throw new Failure(`Somebody has uncordoned or unmarked ${node.name}.`);
      if (seen ? !isRecorded(node, wanted(node.marker)) : !node.marker.shutdownAsked)
        return missing('the shutdown is not recorded');
      const but =
        session.settings.drain.podSelector === undefined ? '' : ' apart from the pods that the pod selector leaves';
      return done(`the lock and cordon are in place, and the node is empty${but}`);
    },
    async act() {
      const { node: seen, marker } = node.seen;
      if (marker)
        await (seen ? writeMarker(session, seen, wanted(marker)) : markWithoutNode(session, node, wanted(marker)));
    },
  };
}

/** A drain can take long, and a type that has sold out meanwhile is not worth a shutdown. */
async function requireStock({ session, job: { goal }, node }: Work): Promise<void> {
  const { status, location } = node.server;
  if (!goal || status !== 'running' || session.accepted.includes('out-of-stock')) return;
  if (isSoldOut(goal.to, location.name, await session.hetzner.serverTypes())) {
    throw new Failure(`${goal.to} has sold out in ${location.name} during the drain of ${node.name}.`);
  }
}
