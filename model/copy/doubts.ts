// What a copy cannot show. A doubt could block the real run, so with one, a run that passes on the copy proves too little.
import { usesLonghorn } from '../addons/longhorn.js';
import type { Concern } from '../consent/concern.js';
import { coversEviction } from '../kube/admission.js';
import type { Webhook } from '../kube/details.js';
import { evictablePods } from '../kube/eviction.js';
import { type Budget, controllerOf, isTerminating, nameOf, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import { MINUTE } from '../util/duration.js';
import { judgesCreation, judgesEviction, type Policy } from './policies.js';

/** The preflight lets these pass with consent or a warning, and their causes are not copied. */
const NOT_COPIED = ['webhook-deadlock', 'longhorn-no-spare-node', 'longhorn-stays-attached'];
/** Kubernetes removes this one itself. */
const JOB_FINALIZER = 'batch.kubernetes.io/job-tracking';

export interface Original {
  readonly view: ClusterView;
  /** The Nodes that the run drains. */
  readonly drained: readonly string[];
  readonly podSelector: string | undefined;
  readonly concerns: readonly Concern[];
  readonly policies: readonly Policy[];
  /** The kinds that the credentials may not list. */
  readonly unread: readonly string[];
  /** The pods that Pod Security would not admit again. */
  readonly belowStandard: readonly string[];
}

export function doubtsAbout(original: Original): string[] {
  const { view, concerns, policies, belowStandard } = original;
  const evicted = evictedIn(original);
  const isStuck = ({ metadata }: Pod): boolean => Date.parse(metadata.deletionTimestamp ?? '') < view.readAt - MINUTE;
  const hasFinalizer = (pod: Pod): boolean =>
    !isTerminating(pod) && (pod.metadata.finalizers ?? []).some((name) => name !== JOB_FINALIZER);
  const isUntried = (policy: Policy, pod: Pod): boolean =>
    controllerOf(pod) !== undefined &&
    Date.parse(pod.metadata.creationTimestamp ?? '') <= policy.since &&
    judgesCreation(view, policy, pod);
  const gates = webhooksIn(view).filter(
    (webhook) => isForEvictions(webhook) && evicted.some((pod) => coversEviction(view, webhook, pod) !== 'no'),
  );
  return [
    ...concerns.filter(({ rule }) => NOT_COPIED.includes(rule)).map(({ message }) => message),
    ...naming('These pods are stuck terminating, and a drain waits for them', evicted.filter(isStuck).map(nameOf)),
    ...naming(
      'A drain waits until a controller removes the finalizers of these pods',
      evicted.filter(hasFinalizer).map(nameOf),
    ),
    ...naming(
      "These pods break their namespace's Pod Security standard, so their replacements would be turned down",
      evicted.filter((pod) => controllerOf(pod) && belowStandard.includes(nameOf(pod))).map(nameOf),
    ),
    ...naming(
      'These admission policies have changed since an evicted pod was created, can deny its replacement, and are not in the copy',
      policies.filter((policy) => evicted.some((pod) => isUntried(policy, pod))).map(({ name }) => name),
    ),
    ...naming(
      'These admission webhooks or policies can deny an eviction, and are not in the copy',
      [...gates, ...policies.filter((policy) => evicted.some((pod) => judgesEviction(view, policy, pod)))].map(
        ({ name }) => name,
      ),
    ),
  ];
}

/** A budget that is more generous in the copy could let a drain end there that would block on the real cluster. */
export function doubtsAboutBudgets(original: readonly Budget[], copied: readonly Budget[]): string[] {
  const allowed = new Map(original.map((budget) => [nameOf(budget), budget.status.disruptionsAllowed]));
  const generous = copied.filter(
    (budget) => budget.status.disruptionsAllowed > (allowed.get(nameOf(budget)) ?? Infinity),
  );
  return naming('These budgets allow more disruptions in the copy than in your cluster', generous.map(nameOf));
}

/** The limits of every copy, followed by what this cluster has that its copy lacks. */
export function limitsOf(original: Original): string[] {
  const { view, unread, policies } = original;
  const evicted = evictedIn(original);
  const operators = evicted.flatMap((pod) => {
    const { kind, apiVersion = '' } = controllerOf(pod) ?? {};
    return kind && apiVersion.includes('.') && !apiVersion.startsWith('postgresql.cnpg.io/') ? kind : [];
  });
  const schedulers = evicted.flatMap(({ spec: { schedulerName = 'default-scheduler' } }) =>
    schedulerName === 'default-scheduler' ? [] : schedulerName,
  );
  return [
    'No container runs. Pods start within seconds and stop at once, Jobs never finish, and no time here predicts a real one.',
    'An operator other than CloudNativePG is replaced by something that only recreates its pods.',
    ...naming('That applies to pods of these owners', operators),
    ...naming('The default scheduler stands in for', schedulers),
    ...(webhooksIn(view).some(({ clientConfig }) => clientConfig.service)
      ? ['Admission webhooks are not called.']
      : []),
    ...naming(
      'These admission policies are not asked about new pods',
      policies.filter((policy) => evicted.some((pod) => judgesCreation(view, policy, pod))).map(({ name }) => name),
    ),
    ...(usesLonghorn(view)
      ? ["Longhorn's replicas, and the budgets that it lifts itself, are left to the preflight."]
      : []),
    ...naming('Your credentials may not list these kinds, so the copy has none', unread),
  ];
}

function evictedIn({ view, drained, podSelector }: Original): Pod[] {
  return drained.flatMap((nodeName) => evictablePods(view, nodeName, { podSelector }));
}

function webhooksIn({ details }: ClusterView): Webhook[] {
  return [...(details?.validatingWebhooks ?? []), ...(details?.mutatingWebhooks ?? [])].flatMap(
    ({ webhooks }) => webhooks,
  );
}

/**
 * A policy engine asks to see every resource, and seldom has a view on evictions. As in the preflight, a webhook that is
 * reached by URL is not looked at, unless its failure would also deny the eviction.
 */
function isForEvictions({ rules, clientConfig, failurePolicy }: Webhook): boolean {
  const isNarrow = rules.every(({ resources }) => !resources.some((resource) => resource.startsWith('*')));
  return isNarrow && (clientConfig.service !== undefined || failurePolicy === 'Fail');
}

function naming(text: string, names: readonly string[]): string[] {
  return names.length === 0 ? [] : [`${text}: ${[...new Set(names)].join(', ')}.`];
}
