import { immovableReplicas, longhornVolumesOn } from '../../model/addons/longhorn.js';
import { type Concern, refusal } from '../../model/consent/concern.js';
import { type DrainScope, evictablePods } from '../../model/kube/eviction.js';
import { isReady, nameOf, type Pod } from '../../model/kube/objects.js';
import type { ClusterView } from '../../model/kube/view.js';
import { localData } from '../../model/rules/local-data.js';
import { forecastRun, type Prospect } from '../../model/scheduling/forecast.js';
import { groupBy } from '../../model/util/group.js';
import { listed } from '../../model/util/text.js';
import type { Job } from '../engine/procedure.js';
import type { ManagedNode } from '../fleet/fleet.js';
import { isUp } from '../fleet/others-out.js';
import type { Check, Outage } from './check.js';
import { turnOf } from './turns.js';

/** Whether the cluster can do without each node permanently. */
export const removal: Check = {
  at: ['plan', 'turn'],
  run({ session, fleet: { view }, outage }) {
    const jobs = outage.filter((job) => job.removal);
    if (jobs.length === 0) return [];
    const forecast = forecastRun(view, jobs.map(turnOf), session.settings.drain);
    return jobs.flatMap(({ target }, index) => [
      ...protection(target),
      ...unreachablePods(view, target),
      ...dataConcerns(view, jobs.slice(0, index + 1)),
      ...homeless(target, forecast[index] ?? new Map<Pod, Prospect>()),
    ]);
  },
};

/** The pods that no other node can run, as `namespace/name`. */
export function strandedBy(view: ClusterView, job: Job, scope: DrainScope): string[] {
  const [prospects = []] = forecastRun(view, [turnOf(job)], scope);
  return [...prospects].flatMap(([pod, { kind }]) => (kind === 'stays' ? nameOf(pod) : []));
}

/**
 * The data that would be lost with the last job's node. The earlier jobs say which nodes have come and gone by then.
 */
export function dataConcerns(view: ClusterView, jobs: Outage): Concern[] {
  const target = jobs.at(-1)?.target;
  if (!target) return [];
  const { name, nodeName } = target;
  const data = localData(view, nodeName);
  const others = {
    leaving: jobs.map((job) => job.target.nodeName),
    arriving: jobs.flatMap((job) => job.removal?.arriving ?? []).length,
  };
  const replicas = isUp(target) ? immovableReplicas(view, nodeName, others) : longhornVolumesOn(view, nodeName);
  const concerns: Concern[] = [];
  if (data.length > 0) {
    const message = `${name} holds data that would be deleted with it: ${listed(data)}.`;
    concerns.push(
      refusal(
        'local-data',
        message,
        'Copy it elsewhere and delete the claim, or resize the node in place.',
        'lose-local-data',
      ),
    );
  }
  if (replicas.length > 0) {
    const why = isUp(target) ? 'no other node is free to take it' : 'Longhorn cannot move it while the node is down';
    const message = `${name} holds a replica of Longhorn volume ${listed(replicas)}, and ${why}.`;
    const remedy = isUp(target)
      ? "Add a storage node, or lower the volume's number of replicas."
      : 'Delete that replica in Longhorn.';
    concerns.push(refusal('longhorn-replica-stays', message, remedy, 'lose-local-data'));
  }
  return concerns;
}

function protection({ name, server }: ManagedNode): Concern[] {
  if (!server.protection.delete) return [];
  const message = `${name} has delete protection, so its deletion would fail after the drain.`;
  return [
    refusal('delete-protected', message, 'Switch the protection off in the configuration, and deploy that first.'),
  ];
}

/**
 * On a running node that is not Ready, the kubelet would never confirm an eviction, and containers may still be writing
 * to their volumes.
 */
function unreachablePods(view: ClusterView, { name, nodeName, node, server, marker }: ManagedNode): Concern[] {
  const pods = evictablePods(view, nodeName);
  if (server.status !== 'running' || !node || isReady(node) || marker || pods.length === 0) return [];
  const message = `${name} is running and is not Ready, so ${listed(pods.map(nameOf), 3)} cannot be evicted from it.`;
  return [
    refusal(
      'node-not-ready',
      message,
      "Bring it back, or shut it down in Hetzner's console. A server that is off can be deleted.",
    ),
  ];
}

function homeless({ name }: ManagedNode, prospects: ReadonlyMap<Pod, Prospect>): Concern[] {
  const byReason = (kind: Exclude<Prospect['kind'], 'moves'>): [string, string][] =>
    [...groupBy([...prospects], ([, prospect]) => (prospect.kind === kind ? prospect.reason : undefined))].map(
      ([reason, some]) => [reason, listed(some.map(([pod]) => nameOf(pod)))],
    );
  return [
    ...byReason('stays').map(([reason, pods]) =>
      refusal(
        'pods-stranded',
        `${pods} would have no node once ${name} is gone: ${reason}.`,
        'Give them somewhere else to run first.',
        'strand-pods',
      ),
    ),
    ...byReason('unsure').map(([reason, pods]): Concern => ({
      rule: 'pods-unsure',
      severity: 'warning',
      message: `${pods} may find no other node: ${reason}. If they find none, ${name} returns to service.`,
    })),
  ];
}
