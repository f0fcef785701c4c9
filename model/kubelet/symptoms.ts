import { conditionOf, isFinished, type KubeNode, nameOf, type Pod, pressuresOf } from '../kube/objects.js';
import type { WarningEvent } from '../kube/warning-event.js';

/** A sign that settings may be too tight, or not tight enough. */
export interface Symptom {
  readonly kind: 'oom-kill' | 'eviction' | 'pressure' | 'unschedulable';
  /** Stable across checks, so that old and new symptoms can be told apart without trusting any clock. */
  readonly id: string;
  readonly node: string | undefined;
  readonly message: string;
}

export interface Sightings {
  readonly nodes: readonly KubeNode[];
  readonly pods: readonly Pod[];
  readonly events: readonly WarningEvent[];
}

export function symptomsIn({ nodes, pods, events }: Sightings): Symptom[] {
  const all = [
    ...events.flatMap(fromEvent),
    ...pods.flatMap((pod) => [...oomKills(pod), ...eviction(pod), ...unschedulable(pod)]),
    ...nodes.flatMap(pressures),
  ];
  return [...new Map(all.map((symptom) => [symptom.id, symptom])).values()];
}

/** A kubelet that starts forgets its pressure and then finds it again, so a new time does not prove a new cause. */
export function newSymptoms(symptoms: readonly Symptom[], before: ReadonlySet<string>): Symptom[] {
  const untimed = (id: string): string => id.slice(0, id.lastIndexOf('/'));
  const earlier = new Set([...before].map(untimed));
  const doubt =
    'It had that before the rollout too. A restart of k3s or a reboot can reset the time, so it may never have gone away.';
  return symptoms
    .filter(({ id }) => !before.has(id))
    .map((symptom) =>
      symptom.kind === 'pressure' && earlier.has(untimed(symptom.id))
        ? { ...symptom, message: `${symptom.message}. ${doubt}` }
        : symptom,
    );
}

function oomKills(pod: Pod): Symptom[] {
  const { containerStatuses, initContainerStatuses } = pod.status;
  return [...initContainerStatuses, ...containerStatuses].flatMap(({ name, state, lastState }) =>
    [lastState.terminated, state.terminated].flatMap((end): Symptom[] => {
      if (end?.reason !== 'OOMKilled') return [];
      const { finishedAt = '' } = end;
      const message = `container ${name} of ${placed(pod)} was OOM-killed${finishedAt && ` at ${finishedAt}`}`;
      return [
        { kind: 'oom-kill', id: `oom/${pod.metadata.uid}/${name}/${finishedAt}`, node: pod.spec.nodeName, message },
      ];
    }),
  );
}

/** `OutOfmemory` and its like are for a pod that a restarted kubelet no longer admits. */
function eviction(pod: Pod): Symptom[] {
  const { reason = '' } = pod.status;
  if (!isEviction(reason)) return [];
  const message = `${placed(pod)} was ended by the kubelet (${reason})`;
  return [{ kind: 'eviction', id: `evicted/${pod.metadata.uid}`, node: pod.spec.nodeName, message }];
}

function unschedulable(pod: Pod): Symptom[] {
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (isFinished(pod) || scheduled?.reason !== 'Unschedulable') return [];
  const message = `${nameOf(pod)} cannot be scheduled: ${scheduled.message ?? 'no reason given'}`;
  return [{ kind: 'unschedulable', id: `pending/${pod.metadata.uid}`, node: undefined, message }];
}

function pressures(node: KubeNode): Symptom[] {
  const name = nameOf(node);
  return pressuresOf(node)
    .filter((type) => type.endsWith('Pressure'))
    .map((type) => {
      const since = conditionOf(node, type)?.lastTransitionTime ?? '';
      const message = `${name} has ${type}${since && ` since ${since}`}`;
      return { kind: 'pressure', id: `${type}/${name}/${since}`, node: name, message };
    });
}

/** An evicted pod may have been deleted since, and a process outside any pod has no status. Events last an hour. */
function fromEvent({ metadata, reason, message, count, source, involvedObject: object }: WarningEvent): Symptom[] {
  const node = source.host;
  if (isEviction(reason)) {
    const text = `${object.namespace}/${object.name} was ended by the kubelet (${reason}): ${message}`;
    return [{ kind: 'eviction', id: `evicted/${object.uid}`, node, message: text }];
  }
  if (reason !== 'SystemOOM') return [];
  return [{ kind: 'oom-kill', id: `oom/${metadata.uid}/${count ?? 1}`, node, message: `${object.name}: ${message}` }];
}

function isEviction(reason: string): boolean {
  return /^(Evicted|OutOf(cpu|memory|ephemeral-storage))$/.test(reason);
}

function placed(pod: Pod): string {
  return `${nameOf(pod)}${pod.spec.nodeName === undefined ? '' : ` on ${pod.spec.nodeName}`}`;
}
