// Which of a cluster's objects go into its copy. Their fields come from the allow-list, or are worked out here.
import { z } from 'zod';
import { DATABASES } from '../addons/cloudnative-pg.js';
import { longhorn } from '../addons/longhorn.js';
import { jobSchema } from '../kube/details.js';
import * as kube from '../kube/objects.js';
import { selects } from '../kube/selector.js';
import type { ClusterView } from '../kube/view.js';
import { loneDeployments } from '../rules/lone-deployments.js';
import { groupBy } from '../util/group.js';
import { ALLOWED, type Allowed, type AllowedPodTerm, type CopiedKind, type RawObjects } from './allowed.js';
import type { CopiedNode, CopiedObject } from './copy.js';

/** Kubernetes sets these from the node's state, and will do so in the copy. */
const STATE_TAINT = /^node\.kubernetes\.io\/(not-ready|unreachable|unschedulable)$|^k3s-rescale\//;
/** The copied pods have no security context, so Pod Security would turn them down. */
const POD_SECURITY_LABEL = /^pod-security\.kubernetes\.io\//;
/** Stands for whatever else sets a Deployment's replicas, such as Flux or an autoscaler, so that `--surge-pods` leaves it alone. */
const RIVAL = { apiVersion: 'copy.k3s-rescale/v1', kind: 'Controller', controller: true };

const startSchema = z.object({ status: z.object({ startTime: kube.optionalText }).prefault({}) });

/** `raw` is the original, for what is worked out from its status. It is dropped at the end. */
type Copied<Kind extends CopiedKind> = Allowed<Kind> & { readonly kind: Kind; readonly raw: unknown };

export function copyNodes(raw: RawObjects): CopiedNode[] {
  return raw.Node.map((each) => kube.nodeSchema.parse(each)).map((node) => ({
    name: node.metadata.name,
    labels: node.metadata.labels,
    taints: node.spec.taints.flatMap(({ key, value, effect }) => (STATE_TAINT.test(key) ? [] : { key, value, effect })),
    cordoned: node.spec.unschedulable,
    ready: kube.isReady(node),
    pressures: kube.pressuresOf(node),
    hasCloudController: kube.serverIdOf(node) !== undefined,
    capacity: node.status.capacity,
    allocatable: node.status.allocatable,
  }));
}

/** `view` only serves to recognise objects. Nothing of it is copied. */
export function copyObjects(raw: RawObjects, view: ClusterView): CopiedObject[] {
  const all = <Kind extends CopiedKind>(kind: Kind): Copied<Kind>[] =>
    raw[kind].map((each) => ({ kind, ...ALLOWED[kind].parse(each), raw: each }) as Copied<Kind>);
  const pods = copyPods(all('Pod'), [...all('PriorityClass'), ...all('RuntimeClass')]);
  const podsByOwner = groupBy(pods, ({ metadata: { namespace, ownerReferences } }) => {
    const owner = ownerReferences?.find(({ controller }) => controller);
    return owner && titleOf({ kind: owner.kind, metadata: { namespace, name: owner.name } });
  });
  const podCount = (owner: CopiedObject): number => podsByOwner.get(titleOf(owner))?.length ?? 0;
  const isInUse = (owner: Copied<'Deployment' | 'ReplicaSet' | 'StatefulSet'>): boolean =>
    owner.spec.replicas !== 0 || podCount(owner) > 0;

  const objects = [
    ...all('Namespace').map(withoutPodSecurity),
    ...all('PriorityClass').filter(({ metadata }) => !metadata.name.startsWith('system-')),
    ...all('RuntimeClass'),
    ...all('CSINode'),
    ...all('PersistentVolume').filter(({ spec }) => spec.claimRef),
    // Without a class, a claim would get the lab's default one.
    ...all('PersistentVolumeClaim').map((claim) => ({
      ...claim,
      spec: { ...claim.spec, storageClassName: claim.spec.storageClassName ?? '' },
    })),
    ...all('Service').filter(({ spec }) => spec.selector && spec.ports?.length && spec.type !== 'ExternalName'),
    ...all('Cluster').filter(podCount).map(withPrimary),
    ...withRivals(all('Deployment').filter(isInUse), view),
    ...[...all('ReplicaSet'), ...all('StatefulSet')].filter(isInUse),
    ...all('DaemonSet'),
    ...all('Job')
      .filter(podCount)
      .map((job) => asItStands(job, podCount(job))),
    ...pods,
    ...all('PodDisruptionBudget').filter((budget) => !isLiftedByLonghorn(kube.budgetSchema.parse(budget.raw), view)),
    ...all('LimitRange'),
    ...all('ResourceQuota'),
  ];
  return objects.map((object) => ({ ...object, raw: undefined }));
}

/** A pod outlives its PriorityClass or RuntimeClass, but cannot be created without it. */
function copyPods(pods: readonly Copied<'Pod'>[], classes: readonly CopiedObject[]): CopiedObject[] {
  const known = new Set(classes.map(titleOf));
  const ifKnown = (kind: string, name = ''): string | undefined =>
    known.has(titleOf({ kind, metadata: { name } })) ? name : undefined;
  return pods.flatMap(({ kind, metadata, spec, raw }) => {
    const pod = kube.podSchema.parse(raw);
    if (kube.isFinished(pod) || kube.isTerminating(pod)) return [];
    termsOf(spec).forEach(dropMergedKeys);
    const priorityClassName = ifKnown('PriorityClass', spec.priorityClassName);
    const runtimeClassName = ifKnown('RuntimeClass', spec.runtimeClassName);
    const observed = {
      state: stateOf(pod),
      startSeconds: startSecondsOf(pod, startSchema.parse(raw).status.startTime),
      staysOnNode: longhorn.servesOnlyItsNode?.(pod) ? true : undefined,
    };
    return { kind, metadata, spec: { ...spec, priorityClassName, runtimeClassName }, observed };
  });
}

function stateOf(pod: kube.Pod): NonNullable<CopiedObject['observed']>['state'] {
  if (kube.isReady(pod)) return 'ready';
  if (pod.status.phase === 'Pending') return 'waiting';
  const isCrashing = pod.status.containerStatuses.some(({ state }) => state.waiting?.reason === 'CrashLoopBackOff');
  return isCrashing ? 'crash-loop' : 'not-ready';
}

/** Kubernetes gives whole seconds, so a difference of one may be no time at all. */
function startSecondsOf(pod: kube.Pod, startTime = ''): number {
  const readyAt = kube.isReady(pod) ? kube.conditionOf(pod, 'Ready')?.lastTransitionTime : undefined;
  const seconds = (Date.parse(readyAt ?? '') - Date.parse(startTime)) / 1000;
  return seconds > 1 ? seconds : 0;
}

function termsOf({ affinity, topologySpreadConstraints = [] }: Allowed<'Pod'>['spec']): AllowedPodTerm[] {
  const terms = [affinity?.podAffinity, affinity?.podAntiAffinity].flatMap((rules) => [
    ...(rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
    ...(rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ podAffinityTerm }) => podAffinityTerm),
  ]);
  return [...terms, ...topologySpreadConstraints];
}

/** The API server merges these keys into a new pod's selector, and refuses a pod that has them in both places. */
function dropMergedKeys(term: AllowedPodTerm): void {
  const isOpen = (key: string): boolean => !term.labelSelector?.matchExpressions?.some((rule) => rule.key === key);
  term.matchLabelKeys &&= term.matchLabelKeys.filter(isOpen);
  term.mismatchLabelKeys &&= term.mismatchLabelKeys.filter(isOpen);
}

function withoutPodSecurity({ kind, metadata: { name, labels = {} } }: Copied<'Namespace'>): CopiedObject {
  const kept = Object.entries(labels).filter(([key]) => !POD_SECURITY_LABEL.test(key));
  return { kind, metadata: { name, labels: Object.fromEntries(kept) } };
}

function withPrimary(database: Copied<'Cluster'>): CopiedObject {
  const { currentPrimary } = DATABASES.schema.parse(database.raw).status;
  return { ...database, observed: { primary: currentPrimary || undefined } };
}

function withRivals(deployments: readonly Copied<'Deployment'>[], view: ClusterView): CopiedObject[] {
  const rivalled = loneDeployments(view, view.pods).filter(({ obstacle, canRunTwice }) => obstacle && canRunTwice);
  const titles = new Set(rivalled.map(({ deployment }) => titleOf(deployment)));
  return deployments.map((deployment) => {
    const { metadata } = deployment;
    if (!titles.has(titleOf(deployment)) || metadata.ownerReferences?.some(({ controller }) => controller))
      return deployment;
    return { ...deployment, metadata: { ...metadata, ownerReferences: [{ ...RIVAL, name: metadata.name }] } };
  });
}

/** The copied Job begins with no history, so it gets only the pods and the retries that the original has left. */
function asItStands(job: Copied<'Job'>, pods: number): CopiedObject {
  const { spec, status } = jobSchema.parse(job.raw);
  return {
    ...job,
    spec: { ...job.spec, parallelism: pods, backoffLimit: Math.max(0, spec.backoffLimit - status.failed) },
  };
}

/** Nothing in the copy would lift it. The preflight on the real cluster has judged whether Longhorn will. */
function isLiftedByLonghorn(budget: kube.Budget, { pods }: ClusterView): boolean {
  const covered = pods.filter(
    ({ metadata }) =>
      metadata.namespace === budget.metadata.namespace && selects(budget.spec.selector, metadata.labels),
  );
  return covered.length > 0 && longhorn.liftsBudget?.(budget, covered) === true;
}

function titleOf({ kind, metadata }: { kind: string; metadata: { name: string; namespace?: string } }): string {
  return `${kind} ${metadata.namespace ?? ''}/${metadata.name}`;
}
