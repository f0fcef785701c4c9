import { ADDONS } from '../addons/list.js';
import { evictablePods } from '../kube/eviction.js';
import { controllerOf, isTerminating, type Pod } from '../kube/objects.js';
import { loneDeployments } from '../rules/lone-deployments.js';
import { unrepeatableAmong } from '../kube/unrepeatable.js';
import { type ClusterView, podsOn } from '../kube/view.js';
import { servingIn } from '../kube/workloads.js';
import { forecastRun, type Prospect, type Turn } from '../scheduling/forecast.js';
import { blowTo, type DrainTerms, type Scene } from './blow.js';
import { type Blow, type WorkloadImpact, worstFirst } from './impact.js';
import { type Owner, ownersIn } from './owners.js';
import { rolesIn } from './roles.js';

/** What draining and stopping these nodes, one after another, does to every workload of the cluster, worst first. */
export function impactOfRun(view: ClusterView, turns: readonly Turn[], terms: DrainTerms): WorkloadImpact[] {
  const forecast = forecastRun(view, turns, terms);
  const serves = servingIn(view);
  const scenes = turns.map(({ nodeName, leaves }, index) =>
    sceneOf({ view, terms, nodeName, leaves, serves }, forecast[index] ?? []),
  );
  const rolesOf = rolesIn(view);
  return ownersIn(view)
    .map((owner): WorkloadImpact => {
      const { kind, name, pods, perNode } = owner;
      const ready = pods.filter(serves).length;
      const blows = scenes.flatMap((scene) => {
        const blow = blowTo(owner, scene);
        return blow ? { blow: withSwitchover(blow, owner, scene), nodeName: scene.nodeName } : [];
      });
      const [worst = { effect: 'unaffected', fewestReady: ready, reason: 'it has no pod on these nodes' }] = blows
        .map(({ blow }) => blow)
        .sort((a, b) => worstFirst(a, b) || a.fewestReady - b.fewestReady);
      return {
        ...{ kind, name, ...worst, ready, perNode },
        unsure: worst.effect === 'down' ? undefined : blows.find(({ blow }) => blow.unsure)?.blow.unsure,
        nodes: blows.map(({ nodeName }) => nodeName),
        roles: rolesOf(owner),
        losesEmptyDir: pods.some((pod) => hasEmptyDir(pod) && scenes.some(({ evicted }) => evicted.has(pod))),
      };
    })
    .sort((a, b) => worstFirst(a, b) || Math.sign(b.roles.length) - Math.sign(a.roles.length) || byName(a, b));
}

function sceneOf(
  setting: Pick<Scene, 'view' | 'terms' | 'nodeName' | 'leaves' | 'serves'>,
  replaced: Iterable<readonly [Pod, Prospect]>,
): Scene {
  const { view, terms, nodeName } = setting;
  const own = evictablePods(view, nodeName, terms).filter((pod) => !isTerminating(pod));
  const bare = own.filter((pod) => !controllerOf(pod)).map((pod) => [pod, undefined] as const);
  const evicted = new Map<Pod, Prospect | undefined>([...bare, ...replaced]);
  const pods = [...evicted.keys()];
  return {
    ...setting,
    evicted,
    left: new Set(podsOn(view, nodeName).filter((pod) => !evicted.has(pod))),
    unrepeatable: unrepeatableAmong(pods, view.details?.jobs),
    lone: new Map(loneDeployments(view, pods).map((lone) => [lone.pod, lone])),
  };
}

/** A database whose primary moves has ready pods throughout, and its clients are cut off all the same. */
function withSwitchover(blow: Blow, { pods: [pod] }: Owner, { view, nodeName }: Scene): Blow {
  if (blow.effect !== 'degraded' || !pod) return blow;
  const switches = ADDONS.some((addon) => {
    const group = addon.failoverGroupOf?.(pod);
    return group && addon.switchovers?.pending(view, nodeName).some((fact) => fact.split(' ').includes(group));
  });
  return switches ? { ...blow, effect: 'interrupted', reason: 'a switchover drops its connections' } : blow;
}

function hasEmptyDir(pod: Pod): boolean {
  return pod.spec.volumes.some(({ emptyDir }) => emptyDir);
}

function byName(a: WorkloadImpact, b: WorkloadImpact): number {
  return a.name.localeCompare(b.name, 'en');
}
