// Why pods are not serving or are not being created, in Kubernetes's own messages.
import { groupBy } from '../util/group.js';
import { listed, printable } from '../util/text.js';
import {
  conditionOf,
  controllerOf,
  isActive,
  type KubeNode,
  type KubeObject,
  nameOf,
  type Pod,
  pressuresOf,
  type Workload,
} from './objects.js';
import type { ClusterView } from './view.js';
import type { WarningEvent } from './warning-event.js';
import { servingIn, workloadName, workloadsWithPods } from './workloads.js';

/** An object that makes pods. */
interface OwnerName {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

/** What a wait was waiting for. */
export interface Awaited {
  /** Each is explained if it is not serving, or is stuck terminating. */
  readonly pods?: readonly Pod[];
  /** Each is explained with those of its pods that do not serve. */
  readonly workloads?: readonly Workload[];
  /** Custom resources, of which only the events are known. */
  readonly owners?: readonly OwnerName[];
  /** Each is explained by its unhealthy conditions. */
  readonly nodes?: readonly KubeNode[];
}

/** One health problem, with the objects that can explain it. */
export interface Finding extends Awaited {
  readonly problem: string;
}

const MOST_LINES = 8;
const LONGEST_CAUSE = 600;
const EVENTS_PER_OBJECT = 2;

/** One line for each distinct cause, those of owners first: a pod that is never made leaves no other trace. */
export function causesFor(awaited: Awaited, view: ClusterView, events: readonly WarningEvent[]): string[] {
  const { pods = [], workloads = [], owners = [], nodes = [] } = awaited;
  const warningsOn = warningsIn(events);
  const serves = servingIn(view);
  const names = new Set(workloads.map(workloadName));
  const theirPods = workloadsWithPods(view)
    .filter(({ workload }) => names.has(workloadName(workload)))
    .flatMap(({ pods }) => pods.filter(isActive));
  const found = [
    ...nodes.flatMap((node) => attributed(`node ${nameOf(node)}`, nodeCauses(node))),
    ...workloads.flatMap((workload) => attributed(workloadName(workload), workloadCauses(workload, view, warningsOn))),
    ...owners.flatMap(({ kind, ...owner }) =>
      attributed(`${kind} ${owner.namespace}/${owner.name}`, warningsOn(kind, { ...owner, uid: '' })),
    ),
    ...[...new Set([...pods, ...theirPods])]
      .filter((pod) => !serves(pod))
      .flatMap((pod) => attributed(`pod ${nameOf(pod)}`, [...podCauses(pod), ...warningsOn('Pod', pod.metadata)])),
  ];
  const lines = [...groupBy(found, ({ cause }) => cause)].map(([cause, alike]) =>
    printable(`${listed([...new Set(alike.map(({ subject }) => subject))], 3)}: ${shortened(cause)}`),
  );
  return lines.length > MOST_LINES ? [...lines.slice(0, MOST_LINES), `and ${lines.length - MOST_LINES} more`] : lines;
}

type WarningsOn = (kind: string, object: Pick<KubeObject['metadata'], 'namespace' | 'name' | 'uid'>) => string[];

/** The latest event of each reason. A StatefulSet's new pod has the name of the old one, so the uid must agree. */
function warningsIn(events: readonly WarningEvent[]): WarningsOn {
  const timeOf = ({ lastTimestamp, metadata }: WarningEvent): string =>
    lastTimestamp ?? metadata.creationTimestamp ?? '';
  const byObject = groupBy(events, ({ involvedObject: { kind, namespace, name } }) => `${kind} ${namespace}/${name}`);
  return (kind, { namespace, name, uid }) => {
    const own = (byObject.get(`${kind} ${namespace}/${name}`) ?? [])
      .filter(({ involvedObject }) => !uid || !involvedObject.uid || involvedObject.uid === uid)
      .toSorted((a, b) => timeOf(b).localeCompare(timeOf(a)));
    return own
      .filter((event, index) => own.findIndex(({ reason }) => reason === event.reason) === index)
      .slice(0, EVENTS_PER_OBJECT)
      .map(said);
  };
}

/** A Deployment's pods are made by its ReplicaSets, and the events are theirs. */
function workloadCauses(workload: Workload, view: ClusterView, warningsOn: WarningsOn): string[] {
  const { name, namespace } = workload.metadata;
  const replicaSets = view.workloads.filter((other) => {
    const owner = controllerOf(other);
    const isOwned = owner?.kind === workload.kind && owner.name === name && other.metadata.namespace === namespace;
    return isOwned && other.spec.replicas > 0;
  });
  return [workload, ...replicaSets].flatMap(({ kind, metadata, status }) => {
    const failures = (status.conditions ?? [])
      .filter(({ type, status }) =>
        type === 'ReplicaFailure' ? status === 'True' : type === 'Progressing' && status === 'False',
      )
      .map(said);
    return failures.length > 0 ? failures : warningsOn(kind, metadata);
  });
}

function nodeCauses(node: KubeNode): string[] {
  const pressures: readonly string[] = pressuresOf(node);
  return node.status.conditions
    .filter(({ type, status }) => (type === 'Ready' ? status !== 'True' : pressures.includes(type)))
    .map(said);
}

function podCauses(pod: Pod): string[] {
  const { reason, message, conditions, containerStatuses, initContainerStatuses } = pod.status;
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.status === 'False') return [said(scheduled) || 'no node takes it'];
  const specific = [
    ...(reason === undefined ? [] : [said({ reason, message })]),
    ...[...initContainerStatuses, ...containerStatuses].flatMap(containerCauses),
  ];
  if (specific.length > 0) return specific;
  return conditions.filter(({ type, status, message }) => type === 'Ready' && status !== 'True' && message).map(said);
}

/** A container's termination message is left out: it can be the end of the application's log, with its secrets. */
function containerCauses({ name, state, lastState }: Pod['status']['containerStatuses'][number]): string[] {
  const end = state.terminated ?? lastState.terminated;
  const isWaiting = state.waiting?.reason !== undefined && state.waiting.reason !== 'PodInitializing';
  const parts = [
    ...(isWaiting && state.waiting ? [`is waiting (${said(state.waiting)})`] : []),
    ...(end?.exitCode ? [`last ended with exit code ${end.exitCode}${end.reason ? ` (${end.reason})` : ''}`] : []),
  ];
  return parts.length > 0 ? [`container ${name} ${parts.join(' and ')}`] : [];
}

function said({ reason, message }: { readonly reason?: string; readonly message?: string }): string {
  return [reason, message?.replace(/\s+/g, ' ').trim()].filter(Boolean).join(': ');
}

/** The scheduler puts the same message on the pod and in an event, under two reasons. */
function attributed(subject: string, causes: readonly string[]): { subject: string; cause: string }[] {
  const isRepeat = (cause: string, index: number): boolean =>
    causes.slice(0, index).some((earlier) => earlier.includes(cause.replace(/^\w+: (Error creating: )?/, '')));
  return causes.filter((cause, index) => !isRepeat(cause, index)).map((cause) => ({ subject, cause }));
}

function shortened(cause: string): string {
  return cause.length > LONGEST_CAUSE ? `${cause.slice(0, LONGEST_CAUSE)}…` : cause;
}
