// Which one-replica Deployments can be given a second pod for the time of a drain.
import { claimsOf, controllerOf, CORDON_TAINT, nameOf, type Pod, tolerates, type Workload } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import { workloadsWithPods } from '../kube/workloads.js';
import { prospectsOf } from '../scheduling/forecast.js';
import { groupBy } from '../util/group.js';

/** What each of these leaves on the objects that it applies: keys of labels or annotations, and its field manager. */
const GITOPS = {
  'Argo CD': /^argocd\.argoproj\.io\/|^argocd-(application-)?controller$/,
  Flux: /^(kustomize|helm)\.toolkit\.fluxcd\.io\/|^kustomize-controller$/,
  Fleet: /^fleet\.cattle\.io\/|^fleetagent$/,
};

export interface LoneDeployment {
  readonly deployment: Workload;
  readonly pod: Pod;
  /** Why we do not give it a second pod. */
  readonly obstacle: string | undefined;
  /** False if nobody else could give it one either. */
  readonly canRunTwice: boolean;
}

/** The Deployments with one replica whose pod is among these. */
export function loneDeployments(view: ClusterView, evicted: readonly Pod[]): LoneDeployment[] {
  const leaving = new Set(evicted.map(nameOf));
  const lone = workloadsWithPods(view).flatMap(({ workload: deployment, pods }) => {
    const isLone = deployment.kind === 'Deployment' && deployment.spec.replicas === 1;
    const pod = isLone ? pods.find((each) => leaving.has(nameOf(each))) : undefined;
    if (!pod) return [];
    return { deployment, pod, own: ownObstacle(view, deployment, pod), rival: rivalOf(view, deployment) };
  });
  const homeless = homelessSeconds(
    view,
    lone.flatMap(({ pod, own, rival }) => ((own ?? rival) ? [] : pod)),
  );
  return lone.map(({ deployment, pod, own = homeless.get(pod), rival }) => ({
    deployment,
    pod,
    obstacle: own ?? rival,
    canRunTwice: own === undefined,
  }));
}

/** A second pod needs its node while the first still runs, which an anti-affinity or a spread may not allow. */
function homelessSeconds(view: ClusterView, firsts: readonly Pod[]): Map<Pod, string> {
  const homeless = new Map<Pod, string>();
  for (const [nodeName, pods] of groupBy(firsts, ({ spec }) => spec.nodeName)) {
    const seconds = new Map(pods.map((pod) => [{ ...pod }, pod]));
    for (const [second, prospect] of prospectsOf(view, nodeName, [...seconds.keys()])) {
      if (prospect.kind === 'stays') homeless.set(seconds.get(second) ?? second, prospect.reason);
    }
  }
  return homeless;
}

/** Its strategy says that two of its pods must never run together. */
export function forbidsOverlap({ spec: { strategy } }: Workload): string | undefined {
  if (strategy?.type === 'Recreate') return 'its strategy is Recreate';
  return parseInt(String(strategy?.rollingUpdate?.maxSurge), 10) === 0 ? 'its maxSurge is 0' : undefined;
}

/** A Deployment that has two pods during each of its rollouts can have two now. */
function ownObstacle({ details }: ClusterView, deployment: Workload, pod: Pod): string | undefined {
  const ofStrategy = forbidsOverlap(deployment);
  if (ofStrategy) return ofStrategy;
  if (deployment.spec.template.spec.nodeName) return 'it names its node';
  if (tolerates(pod, CORDON_TAINT)) return 'its second pod could land on the cordoned node';
  const ephemeral = pod.spec.volumes.flatMap(({ name, ephemeral }) => (ephemeral ? `${nameOf(pod)}-${name}` : []));
  const exclusive = claimsOf(pod).find((name) => {
    const modes = details?.claims?.find((claim) => nameOf(claim) === name)?.spec.accessModes ?? [];
    return !ephemeral.includes(name) && !modes.some((mode) => mode.endsWith('Many'));
  });
  return exclusive && `volume ${exclusive} serves one node at a time`;
}

/** Anything else that sets the number of replicas would undo our change. */
function rivalOf({ details }: ClusterView, deployment: Workload): string | undefined {
  const { namespace, name, labels, annotations, managedFields } = deployment.metadata;
  const owner = controllerOf(deployment);
  if (owner) return `${owner.kind} ${owner.name} manages it`;
  const traces = [
    ...Object.keys({ ...labels, ...annotations }),
    ...(managedFields ?? []).map(({ manager }) => manager),
  ];
  const [tool] = Object.entries(GITOPS).find(([, sign]) => traces.some((trace) => sign.test(trace ?? ''))) ?? [];
  if (tool) return `${tool} manages it`;
  if (!details?.autoscalers) return 'its autoscaler, if it has one, could not be read';
  const isScaled = details.autoscalers.some(
    ({ metadata, spec: { scaleTargetRef: target } }) =>
      metadata.namespace === namespace && target.kind === 'Deployment' && target.name === name,
  );
  return isScaled ? 'a HorizontalPodAutoscaler scales it' : undefined;
}
