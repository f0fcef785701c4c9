import { isFinished, keyOf, type Pod } from '../kubernetes/api/objects.js';
import type { Store } from '../kubernetes/api/store.js';
import type { Behaviour } from '../kubernetes/kubelet/pod-status.js';
import type { CopiedObject } from './file.js';

/** Long enough for all replicas on a drained node to be gone together, and shorter than kubectl's retry. */
const LONGEST_START_MS = 3000;

const BEHAVIOURS = {
  ready: 'runs',
  'not-ready': 'never-ready',
  'crash-loop': 'crash-loop',
  waiting: 'waits-for-image',
} as const;

interface Habit {
  /** How each of the controller's pods that were not Ready behaved. */
  readonly broken: Behaviour[];
  startMs: number;
}

/** Makes a copy's pods behave like the originals: a workload keeps as many broken pods, and its new pods take time to start. */
export class Habits {
  /** By the uid of a controller. */
  private readonly habits = new Map<string, Habit>();
  /** By the uid of a pod. */
  private readonly fates = new Map<string, { readonly behaviour: Behaviour; readonly from: number }>();

  constructor(private readonly store: Store) {}

  learn(pod: Pod, { state = 'ready', startSeconds = 0 }: NonNullable<CopiedObject['observed']> = {}): void {
    const behaviour = BEHAVIOURS[state];
    const habit = this.habits.get(controllerUid(pod)) ?? { broken: [], startMs: 0 };
    this.habits.set(controllerUid(pod), habit);
    // A pod that no node has taken shows nothing about its containers.
    if (pod.spec.nodeName === undefined) return;
    this.fates.set(pod.metadata.uid, { behaviour, from: 0 });
    if (behaviour !== 'runs') habit.broken.push(behaviour);
    habit.startMs = Math.min(LONGEST_START_MS, Math.max(habit.startMs, startSeconds * 1000));
  }

  /** `wake` is called when a pod that is still starting is due to become Ready. */
  behaviourOf(pod: Pod, wake: () => void): Behaviour | undefined {
    const habit = this.habits.get(controllerUid(pod));
    if (!habit) return undefined;
    let fate = this.fates.get(pod.metadata.uid);
    if (!fate) {
      const behaviour = habit.broken.length > 0 ? habit.broken[this.brokenBeside(pod)] : undefined;
      fate = { behaviour: behaviour ?? 'runs', from: Date.now() + habit.startMs };
      this.fates.set(pod.metadata.uid, fate);
    }
    const remainingMs = fate.from - Date.now();
    if (remainingMs <= 0) return fate.behaviour;
    setTimeout(wake, remainingMs).unref();
    return 'never-ready';
  }

  private brokenBeside(pod: Pod): number {
    return this.store.pods.all().filter((other) => {
      const isLiving = other.metadata.deletionTimestamp === undefined && !isFinished(other);
      const behaviour = this.fates.get(other.metadata.uid)?.behaviour ?? 'runs';
      return isLiving && behaviour !== 'runs' && controllerUid(other) === controllerUid(pod);
    }).length;
  }
}

function controllerUid(pod: Pod): string {
  return pod.metadata.ownerReferences?.find(({ controller }) => controller)?.uid ?? keyOf(pod);
}
