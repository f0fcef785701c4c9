import { imageOnNode, type ImageOnNode } from '../../images.js';
import { timestamp } from '../../timestamp.js';
import type { ContainerStatus, Pod } from '../api/objects.js';

/** A pod asks for a behaviour with this annotation, which may change while it runs, or by naming it as its image. */
const BEHAVIOUR_ANNOTATION = 'lab.k3s-rescale/behaviour';

const ON_REQUEST = ['crash-loop', 'never-ready', 'completes', 'fails'] as const;

export type Behaviour = (typeof ON_REQUEST)[number] | 'runs' | 'waits-for-volumes' | 'waits-for-image';

/** An image has programs in the usual directories, and nowhere else. */
const MISSING_PROGRAM = /^\/(?!(usr|s?bin)\/)|non-?existent|no-such|does-not-exist/;

const PHASES: Readonly<Record<Behaviour, string>> = {
  runs: 'Running',
  'crash-loop': 'Running',
  'never-ready': 'Running',
  completes: 'Succeeded',
  fails: 'Failed',
  'waits-for-volumes': 'Pending',
  'waits-for-image': 'Pending',
};

export function behaviourOf(pod: Pod, architecture: string): Behaviour {
  const asked = pod.metadata.annotations?.[BEHAVIOUR_ANNOTATION] ?? pod.spec.containers[0]?.image;
  const requested = ON_REQUEST.find((behaviour) => behaviour === asked);
  if (requested) return requested;
  const images = [...imagesOf(pod, architecture).values()];
  if (images.some(({ pullError }) => pullError !== undefined)) return 'waits-for-image';
  const runsOnce = pod.spec.restartPolicy === 'Never';
  if (images.some(({ runs }) => !runs)) return runsOnce ? 'fails' : 'crash-loop';
  return runsOnce && pod.spec.containers.some(({ command }) => MISSING_PROGRAM.test(command?.[0] ?? ''))
    ? 'fails'
    : 'runs';
}

/** By name. Any pull secret opens any private repository. */
export function imagesOf({ spec }: Pod, architecture: string): Map<string, ImageOnNode> {
  const hasCredentials = Boolean(spec.imagePullSecrets?.length);
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  return new Map(containers.map(({ image }) => [image, imageOnNode(image, architecture, hasCredentials)]));
}

/** `rebooted` says that containers which the status shows as running have died with their machine. */
export function podStatus(pod: Pod, behaviour: Behaviour, hostIP: string, rebooted: boolean): object {
  const now = timestamp();
  const ready = behaviour === 'runs';
  const readiness = { status: ready ? 'True' : 'False', reason: ready ? null : 'ContainersNotReady' };
  const containerStatuses = pod.spec.containers.map(({ name, image }) => {
    const before = pod.status.containerStatuses?.find((status) => status.name === name);
    const kept = { name, image, imageID: image, ready, restartCount: before?.restartCount ?? 0 };
    const history = before?.state?.running && rebooted ? restarted(before, 'Unknown', 255) : {};
    return { ...kept, lastState: before?.lastState, ...history, ...containerState(behaviour, kept.restartCount) };
  });
  return {
    phase: PHASES[behaviour],
    hostIP,
    startTime: pod.status.startTime ?? now,
    conditions: [
      { type: 'Initialized', status: 'True' },
      { type: 'ContainersReady', ...readiness, lastTransitionTime: now },
      { type: 'Ready', ...readiness, lastTransitionTime: now },
    ],
    containerStatuses,
  };
}

/** The fields of a container that ended for this reason and was started again. */
export function restarted(before: ContainerStatus, reason: string, exitCode: number): object {
  const now = timestamp();
  return {
    restartCount: before.restartCount + 1,
    state: { running: { startedAt: now } },
    lastState: { terminated: { reason, exitCode, startedAt: before.state?.running?.startedAt, finishedAt: now } },
  };
}

function containerState(behaviour: Behaviour, restartCount: number): object {
  const now = timestamp();
  const ended = (reason: string, exitCode: number): object => ({
    terminated: { reason, exitCode, startedAt: now, finishedAt: now },
  });
  switch (behaviour) {
    case 'runs':
    case 'never-ready':
      return { state: { running: { startedAt: now } } };
    case 'crash-loop':
      return {
        state: { waiting: { reason: 'CrashLoopBackOff' } },
        lastState: ended('Error', 1),
        restartCount: restartCount + 3,
      };
    case 'completes':
      return { state: ended('Completed', 0) };
    case 'fails':
      return { state: ended('Error', 1) };
    case 'waits-for-image':
      return { state: { waiting: { reason: 'ImagePullBackOff' } } };
    case 'waits-for-volumes':
      return { state: { waiting: { reason: 'ContainerCreating' } } };
  }
}
