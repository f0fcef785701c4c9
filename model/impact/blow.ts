// What one node's turn does to one workload.
import { ADDONS } from '../addons/list.js';
import { claimsOf, controllerOf, type Pod } from '../kube/objects.js';
import type { LoneDeployment } from '../rules/lone-deployments.js';
import { endsByItself, runsToCompletion } from '../kube/unrepeatable.js';
import type { ClusterView } from '../kube/view.js';
import { standingsOf } from '../rules/budgets.js';
import type { Prospect } from '../scheduling/forecast.js';
import { formatDuration } from '../util/duration.js';
import type { Blow } from './impact.js';
import type { Owner } from './owners.js';

/** What the operator has chosen for each drain. */
export interface DrainTerms {
  readonly podSelector?: string;
  readonly surgePods?: boolean;
  readonly killJobs: boolean;
  readonly limitMs: number;
}

/** The forecast of one node's turn. */
export interface Scene {
  readonly view: ClusterView;
  readonly terms: DrainTerms;
  readonly nodeName: string;
  /** The node does not come back. */
  readonly leaves?: boolean;
  readonly serves: (pod: Pod) => boolean;
  /** A bare pod has no replacement, and so no prospect. */
  readonly evicted: ReadonlyMap<Pod, Prospect | undefined>;
  /** The pods that go down with the node. */
  readonly left: ReadonlySet<Pod>;
  readonly unrepeatable: ReadonlyMap<Pod, string>;
  readonly lone: ReadonlyMap<Pod, LoneDeployment>;
}

const QUIET_HOUR = 'pick a quiet hour';

/** Undefined if the turn takes none of its pods. */
export function blowTo(owner: Owner, scene: Scene): Blow | undefined {
  const hit = owner.pods.filter((pod) => scene.evicted.has(pod) || scene.left.has(pod));
  if (hit.length === 0) return undefined;
  const ofService = toService(owner, hit, scene);
  const marked = hit.find((pod) => scene.unrepeatable.has(pod));
  if (marked && scene.terms.killJobs && !endsByItself(marked) && controllerOf(marked)) {
    const wait = `after a wait of ${formatDuration(scene.terms.limitMs)}: ${String(scene.unrepeatable.get(marked))}`;
    return { ...ofService, reason: `${ofService.reason}, ${wait}`, isAwaited: true };
  }
  const ofWork = owner.perNode ? undefined : toWork(hit, scene);
  if (!ofWork) return ofService;
  // A pod that is marked as not to be evicted holds the drain, so its replacement's fate comes second.
  return { ...ofWork, fewestReady: ofWork.effect === 'awaited' ? readyOf(owner, scene) : ofService.fewestReady };
}

function readyOf({ pods }: Owner, { serves }: Scene): number {
  return pods.filter(serves).length;
}

/** For pods that do work which a replacement would not continue. */
function toWork(hit: readonly Pod[], { terms, unrepeatable, left }: Scene): Omit<Blow, 'fewestReady'> | undefined {
  const precious = hit.find((pod) => unrepeatable.has(pod));
  if (precious) return { ...toAwaited(precious, String(unrepeatable.get(precious)), terms), isAwaited: true };
  const work = hit.filter(
    (pod) => runsToCompletion(pod) || (!controllerOf(pod) && (!left.has(pod) || endsByItself(pod))),
  );
  if (work.length === 0) return undefined;
  const remedy = 'let it end first';
  if (work.some((pod) => left.has(pod))) {
    return { effect: 'killed', reason: 'at the shutdown: the pod selector leaves it on the node', remedy };
  }
  return work.some(runsToCompletion)
    ? { effect: 'killed', reason: 'its work starts again in a new pod', remedy }
    : {
        effect: 'killed',
        reason: 'no controller recreates it',
        remedy: 'give it a controller, or recreate it yourself',
      };
}

function toAwaited(pod: Pod, why: string, { limitMs, killJobs }: DrainTerms): Omit<Blow, 'fewestReady'> {
  const limit = formatDuration(limitMs);
  if (killJobs) {
    return { effect: 'killed', reason: `${endsByItself(pod) ? 'unless it ends within' : 'after'} ${limit}: ${why}` };
  }
  if (endsByItself(pod)) {
    const remedy = 'let it finish first, or evict it with --accept kill-jobs';
    return { effect: 'awaited', reason: `for up to ${limit}: ${why}`, remedy };
  }
  const remedy = 'move it or remove its annotation first, or add --accept kill-jobs';
  return {
    effect: 'awaited',
    reason: `in vain, because it never finishes by itself: ${why}`,
    remedy,
    neverEnds: true,
  };
}

function toService(owner: Owner, hit: readonly Pod[], scene: Scene): Blow {
  const { view, nodeName, evicted, left, serves } = scene;
  const ready = readyOf(owner, scene);
  const serving = hit.filter(serves);
  const [first] = serving;
  if (!first)
    return { effect: 'unaffected', fewestReady: ready, reason: 'the pods that it loses are not ready anyway' };

  const leaving = serving.filter((pod) => evicted.has(pod));
  const prospects = leaving.flatMap((pod) => evicted.get(pod) ?? []);
  const stuck = prospects.filter((prospect) => prospect.kind === 'stays');
  const unsure = prospects.find((prospect) => prospect.kind === 'unsure')?.reason;
  const withNode = serving.filter((pod) => left.has(pod)).length;
  const fewestReady = ready - withNode - Math.max(stuck.length, goingAtOnce(view, leaving));

  if (withNode + stuck.length > 0) {
    const { cause, remedy } = stuck[0] ? homeless(stuck[0]) : leftBehind(owner);
    const until = `${scene.leaves ? 'for good' : `until ${nodeName} returns`}: ${cause}`;
    if (withNode + stuck.length === ready) return { effect: 'down', fewestReady, reason: until, remedy };
    if (fewestReady > 0) {
      const reason = `${fewestReady} of ${ready} ready${owner.perNode ? '' : `: ${cause}`}`;
      return { effect: 'degraded', fewestReady, reason, unsure };
    }
  }
  if (fewestReady > 0) return { effect: 'degraded', fewestReady, reason: `${fewestReady} of ${ready} ready`, unsure };
  if (ready > 1) {
    const reason = `all ${ready} pods leave one node at once`;
    return {
      effect: 'interrupted',
      fewestReady,
      reason,
      remedy:
        standingsOf(view, leaving).length > 0 ? 'spread the pods' : 'add a PodDisruptionBudget, or spread the pods',
      unsure,
    };
  }
  const lone = scene.lone.get(first);
  const canSurge = lone !== undefined && lone.obstacle === undefined && unsure === undefined;
  if (canSurge && scene.terms.surgePods) {
    return { effect: 'unaffected', fewestReady: ready, reason: 'a second pod is ready before the first leaves' };
  }
  const reason = owner.pods.length > 1 ? 'its only ready pod moves' : 'its only pod moves';
  const remedy = canSurge ? 'add --surge-pods, or a second replica' : forOnlyPod(owner, first, lone);
  return { effect: 'interrupted', fewestReady, reason, remedy, unsure };
}

/** A drain evicts all its pods together, except those that a budget holds back. */
function goingAtOnce(view: ClusterView, leaving: readonly Pod[]): number {
  const held = standingsOf(view, leaving).map(({ evicted, ready, required }) =>
    Math.max(evicted.length - Math.max(ready - required, 1), 0),
  );
  return leaving.length - Math.max(0, ...held);
}

function homeless({ reason, crowdedOut }: Extract<Prospect, { kind: 'stays' }>): { cause: string; remedy: string } {
  const lacksRoom = crowdedOut || /too little|too many/.test(reason);
  if (lacksRoom) return { cause: reason, remedy: 'make room on another node, or add a node' };
  const isTied = /volume/.test(reason);
  return {
    cause: reason,
    remedy: isTied ? `move its data, or ${QUIET_HOUR}` : `let it run on another node, or ${QUIET_HOUR}`,
  };
}

function leftBehind({ perNode }: Owner): { cause: string; remedy: string } {
  return perNode
    ? { cause: 'it runs on no other node', remedy: `let it run on another node, or ${QUIET_HOUR}` }
    : { cause: 'the pod selector leaves it there', remedy: 'have the pod selector match it' };
}

function forOnlyPod({ pods }: Owner, pod: Pod, lone: LoneDeployment | undefined): string {
  if (pods.length > 1) return 'get its other pods ready first';
  if (ADDONS.some((addon) => addon.failoverGroupOf?.(pod))) return 'add a second instance';
  if (!lone) return claimsOf(pod).length > 0 ? `${QUIET_HOUR}, or replicate the data` : 'add a second replica';
  const { obstacle = '' } = lone;
  if (!lone.canRunTwice) return `${QUIET_HOUR}, since it cannot run twice`;
  if (obstacle.includes('HorizontalPodAutoscaler')) return "raise its autoscaler's minReplicas to 2";
  return obstacle.endsWith('manages it') ? `add a second replica where ${obstacle}` : 'add a second replica';
}
