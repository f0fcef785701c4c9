// CloudNativePG. A cordon makes it move the primary, if a replica elsewhere is fit to take over.
import { z } from 'zod';
import { about, type Concern } from '../consent/concern.js';
import { type Baseline, recordReadiness } from '../kube/baseline.js';
import { customResource } from '../kube/custom-resource.js';
import {
  type Budget,
  controllerOf,
  isFinished,
  metadataSchema as metadata,
  nameOf,
  type Pod,
} from '../kube/objects.js';
import { type ClusterView, objectsOf, perView } from '../kube/view.js';
import { causesOf, servingIn, steadyIn } from '../kube/workloads.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
import type { Addon, Drain, Watched } from './addon.js';

const text = z.string().default('');

const databaseSchema = z.object({
  metadata,
  spec: z.object({ instances: z.number().default(1) }),
  status: z
    .object({ phase: text, readyInstances: z.number().default(0), currentPrimary: text, targetPrimary: text })
    .prefault({}),
});

export const DATABASES = customResource('postgresql.cnpg.io/v1', 'clusters', databaseSchema);

const CLUSTER_LABEL = 'cnpg.io/cluster';

export const cloudNativePg: Addon = {
  resources: [DATABASES],
  drainConcerns,
  initialConcerns,
  liftsBudget: isPrimaryBudget,
  failoverGroupOf: databaseOf,
  watch,
  switchovers: { pending: pendingSwitchovers, podSelector: CLUSTER_LABEL },
};

type Database = z.output<typeof databaseSchema>;

interface DatabaseState {
  readonly database: Database;
  readonly name: string;
  readonly instances: readonly Pod[];
  readonly ready: readonly Pod[];
  readonly primary: Pod | undefined;
}

const HEALTHY_PHASE = 'Cluster in healthy state';

const databaseStates = perView((view): readonly DatabaseState[] => {
  const serves = servingIn(view);
  const instancesOf = groupBy(
    view.pods.filter((pod) => !isFinished(pod)),
    databaseOf,
  );
  return objectsOf(view, DATABASES).map((database) => {
    const name = nameOf(database);
    const instances = instancesOf.get(name) ?? [];
    const primary = instances.find((pod) => pod.metadata.name === database.status.currentPrimary);
    return { database, name, instances, ready: instances.filter(serves), primary };
  });
});

/** `namespace/name` of the database that the pod is an instance of. Its poolers and Jobs carry the label too. */
function databaseOf(pod: Pod): string | undefined {
  const { labels, namespace } = pod.metadata;
  const cluster = labels[CLUSTER_LABEL];
  const isInstance = 'cnpg.io/instanceRole' in labels || controllerOf(pod)?.kind === 'Cluster';
  return cluster !== undefined && isInstance ? `${namespace}/${cluster}` : undefined;
}

function isPrimaryBudget(budget: Budget, pods: readonly Pod[]): boolean {
  return pods.some((pod) => `${databaseOf(pod) ?? ''}-primary` === nameOf(budget));
}

function isSwitchingOver({ status }: Database): boolean {
  return status.currentPrimary !== status.targetPrimary || /^(Switchover|Failing over)/.test(status.phase);
}

/** The databases whose primary is still on this node although it could move, or is moving now. */
function pendingSwitchovers(view: ClusterView, nodeName: string): string[] {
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

function drainConcerns(view: ClusterView, { nodeName, evicted, isIrreplaceable }: Drain): Concern[] {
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

function initialConcerns(view: ClusterView): Concern[] {
  const degraded = databaseStates(view)
    .filter(({ database, instances, ready }) => instances.length > 0 && ready.length < database.spec.instances)
    .map(({ database, name, ready }) => `${name} (${ready.length} of ${database.spec.instances} ready)`);
  return about(degraded, 'database-degraded', 'warning', 'Databases that are already degraded');
}

/** Format 1 of the marker keeps databases among the workloads, in `ready` and `unsettled`, under this title. */
function titleOf({ name }: DatabaseState): string {
  return `database ${name}`;
}

function watch(view: ClusterView): Watched[] {
  const isSteady = steadyIn(view);
  return databaseStates(view).map((state) => {
    const { database, instances } = state;
    const settled = database.status.phase === HEALTHY_PHASE && !isSwitchingOver(database);
    return {
      object: database,
      record: (baseline) => recordReadiness(baseline, titleOf(state), instances.filter(isSteady).length, settled),
      problems: (baseline) => healthProblems(state, baseline),
    };
  });
}

function healthProblems(state: DatabaseState, baseline: Baseline): string[] {
  const { database, instances, ready, primary } = state;
  if (database.metadata.annotations['cnpg.io/hibernation'] === 'on') return [];
  const title = titleOf(state);
  const { phase, readyInstances, currentPrimary, targetPrimary } = database.status;
  const before = baseline.ready[title] ?? 1;
  const needed = Math.min(before, database.spec.instances);
  if (needed === 0) return [];
  if (isSwitchingOver(database)) return [`${title} is switching over from ${currentPrimary} to ${targetPrimary}`];

  // The operator's figure can be stale, and a ready pod is not yet a replica that the operator counts on.
  const count = Math.min(ready.length, readyInstances);
  if (count < needed)
    return [
      `${title} has ${count} of ${needed} instances ready${causesOf(instances.filter((pod) => !ready.includes(pod)))}`,
    ];
  if (!primary || !ready.includes(primary)) return [`${title} has no ready primary`];
  const mustSettle = before >= database.spec.instances && !baseline.unsettled.includes(title);
  return mustSettle && phase !== HEALTHY_PHASE ? [`${title} says "${phase}"`] : [];
}
