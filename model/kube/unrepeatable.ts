// Which pods do work that an eviction would destroy.
import type { BatchJob } from './details.js';
import { controllerOf, isTerminating, type Pod } from './objects.js';

/** The owners whose pods do one piece of work and end: Argo's, Tekton's, Spark's and GitHub's runners' among them. */
const RUN_TO_COMPLETION = ['Job', 'Workflow', 'TaskRun', 'SparkApplication', 'EphemeralRunner'];

const DO_NOT_EVICT = {
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
  'karpenter.sh/do-not-disrupt': 'true',
};

/** How a container ends on SIGKILL and on SIGTERM. */
const EVICTION_EXIT_CODES = [137, 143];

export function runsToCompletion(pod: Pod): boolean {
  return RUN_TO_COMPLETION.includes(controllerOf(pod)?.kind ?? '');
}

/**
 * Any other operator's pod that is not restarted counts as such work too. Longhorn's do not: they run indefinitely, and
 * it replaces them.
 */
export function doesOneTask(pod: Pod): boolean {
  const owner = controllerOf(pod);
  const isRestarted = (pod.spec.restartPolicy ?? 'Always') === 'Always';
  const isOperators = owner !== undefined && owner.kind !== 'Node' && !owner.apiVersion?.startsWith('longhorn.io/');
  return runsToCompletion(pod) || (isOperators && !isRestarted);
}

/** Other groups, such as Volcano's, have a kind of that name too. */
export function isOfJob(pod: Pod): boolean {
  const { kind, apiVersion = 'batch/' } = controllerOf(pod) ?? {};
  return kind === 'Job' && apiVersion.startsWith('batch/');
}

/** A pod that is annotated as not safe to evict may well run indefinitely. */
export function endsByItself(pod: Pod): boolean {
  return runsToCompletion(pod) || (pod.spec.restartPolicy ?? 'Always') !== 'Always';
}

/**
 * The evicted pods that a drain must wait for, each with the reason. `jobs` is undefined if they could not be read, and
 * then no Job is assumed to retry.
 */
export function unrepeatableAmong(evicted: readonly Pod[], jobs: readonly BatchJob[] | undefined): Map<Pod, string> {
  const running = evicted.filter((pod) => !isTerminating(pod));
  return new Map(
    running.flatMap((pod) => {
      const reason = markOn(pod) ?? lossOf(pod, running, jobs);
      return reason === undefined ? [] : [[pod, reason] as const];
    }),
  );
}

function markOn({ metadata: { annotations } }: Pod): string | undefined {
  const mark = Object.entries(DO_NOT_EVICT).find(([key, value]) => annotations[key]?.toLowerCase() === value);
  return mark && `it is marked ${mark[0].replace(/.*\//, '')}: "${mark[1]}"`;
}

function lossOf(pod: Pod, evicted: readonly Pod[], jobs: readonly BatchJob[] | undefined): string | undefined {
  const owner = controllerOf(pod);
  if (!owner || !doesOneTask(pod)) return undefined;
  if (!isOfJob(pod)) return `its ${owner.kind} may not run it again`;
  if (!jobs) return 'its Job could not be read';
  const { namespace } = pod.metadata;
  const job = jobs.find(({ metadata }) => metadata.namespace === namespace && metadata.name === owner.name);
  if (!job) return undefined;
  const action = actionOnEviction(job);
  if (action === 'Ignore') return undefined;
  if (action !== 'Count') return 'its Job counts an eviction as a final failure';

  const { backoffLimit, backoffLimitPerIndex = Infinity } = job.spec;
  const together = evicted.filter(
    (other) => other.metadata.namespace === namespace && controllerOf(other)?.name === owner.name,
  );
  const ofIndex = Number(pod.metadata.annotations['batch.kubernetes.io/job-index-failure-count'] ?? 0);
  const isLastTry = job.status.failed + together.length > backoffLimit || ofIndex >= backoffLimitPerIndex;
  return isLastTry ? 'its Job has no retry left' : undefined;
}

/**
 * The first rule that matches decides. The exit code is not known in advance, so a rule on it counts only if it would
 * fail the Job.
 */
function actionOnEviction({ spec }: BatchJob): string {
  const rule = spec.podFailurePolicy?.rules.find(({ action, onExitCodes, onPodConditions }) =>
    onExitCodes
      ? action.startsWith('Fail') &&
        EVICTION_EXIT_CODES.some((code) => onExitCodes.values.includes(code) === (onExitCodes.operator === 'In'))
      : onPodConditions.some(({ type, status }) => type === 'DisruptionTarget' && status === 'True'),
  );
  return rule?.action ?? 'Count';
}
