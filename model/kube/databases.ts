// CloudNativePG. A cordon makes it move the primary, if a replica elsewhere is fit to take over.
import type { Concern } from '../consent/concern.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
import type { Database } from './addons.js';
import { type Budget, controllerOf, isFinished, nameOf, type Pod } from './objects.js';
import { type ClusterView, perView } from './view.js';
import { servingIn } from './workloads.js';

export interface DatabaseState {
  readonly database: Database;
  readonly name: string;
  readonly instances: readonly Pod[];
  readonly ready: readonly Pod[];
  readonly primary: Pod | undefined;
}

export const HEALTHY_PHASE = 'Cluster in healthy state';

export const databaseStates = perView((view): readonly DatabaseState[] => {
  const serves = servingIn(view);
  const instancesOf = groupBy(
    view.pods.filter((pod) => !isFinished(pod)),
    databaseOf,
  );
  return view.databases.map((database) => {
    const name = nameOf(database);
    const instances = instancesOf.get(name) ?? [];
    const primary = instances.find((pod) => pod.metadata.name === database.status.currentPrimary);
    return { database, name, instances, ready: instances.filter(serves), primary };
  });
});

/** `namespace/name` of the database that the pod is an instance of. Its poolers and Jobs carry the label too. */
export function databaseOf(pod: Pod): string | undefined {
  const { labels, namespace } = pod.metadata;
  const cluster = labels['cnpg.io/cluster'];
  const isInstance = 'cnpg.io/instanceRole' in labels || controllerOf(pod)?.kind === 'Cluster';
  return cluster !== undefined && isInstance ? `${namespace}/${cluster}` : undefined;
}

export function isPrimaryBudget(budget: Budget, pods: readonly Pod[]): boolean {
  return pods.some((pod) => `${databaseOf(pod) ?? ''}-primary` === nameOf(budget));
}

export function isSwitchingOver({ status }: Database): boolean {
  return status.currentPrimary !== status.targetPrimary || /^(Switchover|Failing over)/.test(status.phase);
}

/** The databases whose primary is still on this node although it could move, or is moving now. */
export function pendingSwitchovers(view: ClusterView, nodeName: string): string[] {
  return databaseStates(view).flatMap(({ database, name, instances, ready, primary }) => {
    if (!instances.some((pod) => pod.spec.nodeName === nodeName)) return [];
    const { currentPrimary, targetPrimary } = database.status;
    if (isSwitchingOver(database))
      return [`database ${name} is switching over from ${currentPrimary} to ${targetPrimary}`];
    // The operator switches only when every replica is ready, and on another node.
    const elsewhere = ready.filter((pod) => pod.spec.nodeName !== nodeName).length;
    const canMove = elsewhere > 0 && elsewhere >= database.spec.instances - 1;
    return primary?.spec.nodeName === nodeName && canMove
      ? [`database ${name} still has its primary ${currentPrimary} on ${nodeName}`]
      : [];
  });
}

export function databaseConcerns(
  view: ClusterView,
  nodeName: string,
  evicted: readonly Pod[],
  isIrreplaceable: (pod: Pod) => boolean,
): Concern[] {
  const leaves = new Set(evicted);
  const budgets = new Set(view.budgets.map(nameOf));
  const cordoned = new Set(view.nodes.filter((node) => node.spec.unschedulable).map((node) => node.metadata.name));

  return databaseStates(view).flatMap(({ database, name, instances, ready, primary }): Concern[] => {
    if (!instances.some((pod) => leaves.has(pod))) return [];
    const wanted = database.spec.instances;
    const guarded = budgets.has(`${name}-primary`);
    if (wanted === 1) return [singleInstance(name, nodeName, guarded)];

    const strength = `${ready.length} of ${wanted} instances ready`;
    const refuse = (rule: string, message: string, remedy: string): Concern[] => [
      { rule, severity: 'refusal', message, remedy },
    ];
    if (ready.length > 0 && ready.length < wanted && ready.every((pod) => leaves.has(pod))) {
      return refuse(
        'last-ready-instance',
        `Draining ${nodeName} would take the last ready instance of database ${name} (${strength}).`,
        'Restore its replicas first.',
      );
    }
    if (!primary || !leaves.has(primary)) return [];

    const stuck = `The primary of database ${name} cannot leave ${nodeName}`;
    const replicas = ready.filter((pod) => pod !== primary);
    const tied = replicas.filter((pod) => leaves.has(pod) && isIrreplaceable(pod));
    if (!guarded) {
      const message = `Database ${name} has no budget, so its primary on ${nodeName} is evicted without waiting for a switchover.`;
      return [{ rule: 'database-unguarded', severity: 'warning', message }];
    }
    if (ready.length < wanted) {
      return refuse(
        'switchover-impossible',
        `${stuck}: CloudNativePG does not switch over with ${strength}.`,
        'Restore its replicas first.',
      );
    }
    if (tied.length > 0) {
      return refuse(
        'switchover-impossible',
        `${stuck}: no other node can take its replica ${listed(tied.map(nameOf))}.`,
        'Rebuild that replica on another node first.',
      );
    }
    if (replicas.every((pod) => !leaves.has(pod) && cordoned.has(pod.spec.nodeName ?? ''))) {
      return refuse(
        'switchover-impossible',
        `${stuck}: all its replicas are on cordoned nodes.`,
        'Uncordon one of those nodes, or move a replica off it.',
      );
    }
    const message = `Database ${name} switches over when ${nodeName} is cordoned, which drops its connections once.`;
    return [{ rule: 'database-switchover', severity: 'note', message }];
  });
}

function singleInstance(name: string, nodeName: string, guarded: boolean): Concern {
  const rule = 'single-instance-database';
  const fact = `Database ${name} has a single instance, on ${nodeName}`;
  if (!guarded) return { rule, severity: 'warning', message: `${fact}, and is down until that has started again.` };
  return {
    rule,
    severity: 'refusal',
    message: `${fact}, which CloudNativePG never lets a drain evict.`,
    remedy: 'Set spec.instances to 2 first, or accept its downtime with spec.enablePDB: false.',
  };
}
