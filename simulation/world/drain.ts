import type { Agent } from '../record.js';
import type { Host } from './host.js';
import type { World } from './world.js';

export interface Drain {
  readonly timeoutMs: number;
  readonly reachesApi: () => boolean;
  readonly isEnded?: () => boolean;
  readonly onHeld?: (pod: string) => void;
}

const RETRY_MS = 5000;

/** `kubectl drain`: it cordons, lists the pods once, and asks for each until its budget lets it go. */
export async function drain(
  { stage, nodes, workloads }: World,
  agent: Agent,
  host: Host,
  { timeoutMs, reachesApi, isEnded, onHeld }: Drain,
): Promise<'drained' | 'timeout' | 'unreachable' | 'ended'> {
  const { loop } = stage;
  const deadline = loop.now + timeoutMs;
  stage.act(agent, 'drain', host.name);
  if (!nodes.get(host.name)?.spec.unschedulable) nodes.setCordon(agent, host, true);
  let left = workloads.pods.filter((pod) => pod.host === host && pod.app.kind !== 'DaemonSet');
  for (;;) {
    if (isEnded?.()) return 'ended';
    if (!reachesApi()) return 'unreachable';
    left = left.filter((pod) => workloads.pods.includes(pod));
    if (left.length === 0) return 'drained';
    if (loop.now >= deadline) return 'timeout';
    for (const pod of left) if (!workloads.evict(pod)) onHeld?.(`shop/${pod.name}`);
    await loop.sleep(RETRY_MS);
  }
}
