// Which one-replica Deployments can be given a second pod for the time of a drain.
import { claimsOf, controllerOf, CORDON_TAINT, nameOf, type Pod, tolerates, type Workload } from './objects.js';
import type { ClusterView } from './view.js';
import { workloadsWithPods } from './workloads.js';

/** What each of these leaves on the objects that it applies: keys of labels or annotations, and its field manager. */
const GITOPS = {
  'Argo CD': /^argocd\.argoproj\.io\/|^argocd-(application-)?controller$/,
  Flux: /^(kustomize|helm)\.toolkit\.fluxcd\.io\/|^kustomize-controller$/,
  Fleet: /^fleet\.cattle\.io\/|^fleetagent$/,
};

export interface LoneDeployment {
  readonly deployment: Workload;
  readonly pod: Pod;
  /** Why it may not run twice. Whether another node has room is not looked at. */
  readonly obstacle: string | undefined;
}

/** The Deployments with one replica whose pod is among these. */
export function loneDeployments(view: ClusterView, evicted: readonly Pod[]): LoneDeployment[] {
  const leaving = new Set(evicted.map(nameOf));
  return workloadsWithPods(view).flatMap(({ workload: deployment, pods }) => {
    const pod = pods.find((each) => leaving.has(nameOf(each)));
    if (!pod || deployment.kind !== 'Deployment' || deployment.spec.replicas !== 1) return [];
    return { deployment, pod, obstacle: ownObstacle(view, deployment, pod) ?? rivalOf(view, deployment) };
  });
}

/** A Deployment that has two pods during each of its rollouts can have two now. */
function ownObstacle({ details }: ClusterView, { spec }: Workload, pod: Pod): string | undefined {
  if (spec.strategy?.type === 'Recreate') return 'its strategy is Recreate';
  if (parseInt(String(spec.strategy?.rollingUpdate?.maxSurge), 10) === 0) return 'its maxSurge is 0';
  if (spec.template.spec.nodeName) return 'it names its node';
  if (tolerates(pod, CORDON_TAINT)) return 'its second pod could land on the cordoned node';
  const ephemeral = pod.spec.volumes.flatMap(({ name, ephemeral }) => (ephemeral ? `${nameOf(pod)}-${name}` : []));
  const exclusive = claimsOf(pod).find((name) => {
    const modes = details?.claims?.find((claim) => nameOf(claim) === name)?.spec.accessModes ?? [];
    return !ephemeral.includes(name) && !modes.some((mode) => mode.endsWith('Many'));
  });
  return exclusive && `volume ${exclusive} serves one node at a time`;
}

/** Whoever else sets the number of replicas would take ours back. */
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
