import { type Concern, isRefusal } from '../../model/consent/concern.js';
import { isDownsize } from '../../model/hetzner/server-types.js';
import { asServerType } from '../../model/hetzner/type-choices.js';
import { etcdConcerns, redundancyConcerns } from '../../model/kube/etcd.js';
import type { DrainScope } from '../../model/kube/eviction.js';
import type { ClusterView } from '../../model/kube/view.js';
import { downsizeConcerns } from '../../model/rules/downsize.js';
import { drainConcerns } from '../../model/rules/drain.js';
import { placementConcerns, unreadConcerns } from '../../model/rules/placement.js';
import { pendingSwitchovers } from '../../model/rules/switchovers.js';
import type { Job } from '../engine/procedure.js';
import { type Check, type Outage, powerCycled, resumed, takenDown } from './check.js';
import { turnOf } from './turns.js';

/** Whether the cluster can do without each node for a while. */
export const absence: Check = {
  at: ['plan', 'turn'],
  run({ session, fleet: { view }, outage }) {
    const first = resumed(outage);
    const { podSelector, surgePods } = session.settings.drain;
    const scope = { podSelector, surgePods, hasDrainHook: session.settings.hooks.beforeDrain.length > 0 };
    const ofSize = ofDownsizes(view, powerCycled(outage), scope);
    return takenDown(outage).flatMap((job) => {
      const concerns = job.removal
        ? ofRemoval(view, outage.slice(0, outage.indexOf(job) + 1), job, scope)
        : job.outage === 'restart'
          ? ofRestart(view, job)
          : ofPowerCycle(view, job, scope, ofSize.get(job) ?? []);
      // While a node is still out, the others look worse than they will at their turn, when they are checked again.
      return first && job !== first ? concerns.filter(outlastsOutage) : concerns;
    });
  },
};

/** Reports once, in the plan, which objects could not be read for the drain forecast. */
export const unreadDetails: Check = {
  at: ['plan'],
  run: ({ fleet: { view }, outage }) => (powerCycled(outage).length > 0 ? unreadConcerns(view) : []),
};

/**
 * Whether a concern will still apply once the node that is out is back. A budget or a webhook may lack only that node's
 * pod.
 */
function outlastsOutage(concern: Concern): boolean {
  const { risk } = concern;
  return !isRefusal(concern) || (risk !== undefined && risk !== 'operator-budget' && risk !== 'webhook-deadlock');
}

/** There is no drain, and no risk to the data: containers outlive a restart of k3s. */
function ofRestart(view: ClusterView, { target: { name, nodeName } }: Job): Concern[] {
  const switchovers = pendingSwitchovers(view, nodeName).map((fact): Concern => ({
    rule: 'database-switchover',
    severity: 'note',
    message: `The cordon on ${name} causes a switchover, which drops connections once: ${fact}.`,
  }));
  return [...etcdConcerns(view, nodeName), ...switchovers];
}

function ofPowerCycle(view: ClusterView, { target }: Job, scope: DrainScope, ofSize: readonly Concern[]): Concern[] {
  const { nodeName, server, node, marker } = target;
  const ofEtcd = [...etcdConcerns(view, nodeName), ...redundancyConcerns(view, nodeName)];
  // Halfway through a drain the budgets look used up. If they really are, the drain reports it and is rolled back.
  if (!node || (marker && node.spec.unschedulable)) return server.status === 'running' ? ofEtcd : [];
  return [...ofEtcd, ...drainConcerns(view, nodeName, scope), ...placementConcerns(view, nodeName, scope), ...ofSize];
}

/**
 * The node's etcd member is removed and its replicas are moved before it is deleted. The `removal` check covers where
 * its pods go.
 */
function ofRemoval(view: ClusterView, upToIt: Outage, { target }: Job, scope: DrainScope): Concern[] {
  const { nodeName, node, marker, server } = target;
  const ofEtcd = etcdConcerns(view, nodeName).filter(({ rule }) => rule === 'etcd-member-down');
  if (!node || server.status === 'off' || (marker && node.spec.unschedulable)) return ofEtcd;
  const then = { ...view, nodes: [...view.nodes, ...upToIt.flatMap(({ removal }) => removal?.arriving ?? [])] };
  const ofReplicas = ['longhorn-last-replica', 'longhorn-no-spare-node'];
  return [...ofEtcd, ...drainConcerns(then, nodeName, scope).filter(({ rule }) => !ofReplicas.includes(rule))];
}

function ofDownsizes(view: ClusterView, jobs: Outage, scope: DrainScope): Map<Job, Concern[]> {
  if (!jobs.some(shrinks)) return new Map();
  const concerns = downsizeConcerns(view, jobs.map(turnOf), scope);
  return new Map(jobs.map((job, index) => [job, shrinks(job) ? (concerns[index] ?? []) : []]));
}

function shrinks({ target: { server }, goal }: Job): boolean {
  return goal?.toType !== undefined && isDownsize(asServerType(server.server_type), asServerType(goal.toType));
}
