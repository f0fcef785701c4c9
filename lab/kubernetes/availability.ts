import { isReady, type Pod } from './api/objects.js';
import type { Store } from './api/store.js';
import type { ClusterEvent, WorkloadView } from './lab-cluster.js';

/** Follows whether each workload has a pod that serves, and tells of every change. */
export class Availability {
  private readonly serving = new Map<string, boolean>();
  private readonly podsOf: (workload: string) => Pod[];

  constructor(
    store: Store,
    private readonly runs: (pod: Pod) => boolean,
    private readonly emit: (event: ClusterEvent) => void,
  ) {
    this.podsOf = store.pods.index(workloadOf);
    store.pods.on('change', (pod) => {
      if (isLongRunning(pod)) this.review(workloadOf(pod));
    });
  }

  /** The workloads that have a pod now. */
  workloads(): WorkloadView[] {
    return [...this.serving].flatMap(([name, serves]) => (this.podsOf(name).length > 0 ? [{ name, serves }] : []));
  }

  /** A pod stays Ready in the API for a while after its machine has gone off. */
  serves(pod: Pod): boolean {
    return isReady(pod) && this.runs(pod);
  }

  reviewAll(): void {
    for (const workload of this.serving.keys()) this.review(workload);
  }

  private review(workload: string): void {
    const serves = this.podsOf(workload).some((pod) => this.serves(pod));
    if (serves === this.serving.get(workload)) return;
    this.serving.set(workload, serves);
    this.emit({ type: serves ? 'workload-up' : 'workload-down', workload });
  }
}

/** Such as `Deployment web/web`. A pod that nothing controls is a workload of its own. */
export function workloadOf({ metadata }: Pod): string {
  const { namespace = '', labels, ownerReferences } = metadata;
  const { kind, name } = ownerReferences?.find(({ controller }) => controller) ?? { kind: 'Pod', name: metadata.name };
  const suffix = `-${labels?.['pod-template-hash'] ?? ''}`;
  return kind === 'ReplicaSet' && name.endsWith(suffix)
    ? `Deployment ${namespace}/${name.slice(0, -suffix.length)}`
    : `${kind} ${namespace}/${name}`;
}

function isLongRunning({ spec }: Pod): boolean {
  return spec.restartPolicy === 'Always';
}
