import type { Faults } from '../../faults.js';
import { keyOf, type Pod } from '../api/objects.js';
import { forEach, Reconciler } from '../api/reconciler.js';
import type { Store } from '../api/store.js';
import type { Host } from '../host.js';
import { restarted } from '../kubelet/pod-status.js';
import type { Profile } from '../kubelet/profile.js';
import { isWebPod } from '../workloads/reference.js';

/**
 * Kills one container on each faulty node, a web pod's if there is one: when the fault is turned on, and again after
 * each start of k3s. Clearing the fault takes the kill out of the pod's status.
 */
export function killForMemory(store: Store, faults: Faults, hosts: () => Host[]): Reconciler {
  const kills = new Map<Host, { profile: Profile; pod: string; before: Pod }>();

  async function reconcile(host: Host): Promise<void> {
    const { kubelet } = host;
    const kill = kills.get(host);
    if (!faults.isOn('oom-kill', host.machine.identity.name)) {
      const pod = store.pods.get(kill?.pod);
      if (pod && pod.metadata.uid === kill?.before.metadata.uid) {
        await store.pods.patchStatus(pod, { containerStatuses: kill.before.status.containerStatuses });
      }
      kills.delete(host);
      return;
    }

    const profile = kubelet?.profile;
    if (!kubelet?.registered || !profile || kill?.profile === profile) return;
    await kubelet.podSync.run();
    const running = store.podsOn(kubelet.name).filter((pod) => kubelet.runs(pod));
    const victim = running.find(isWebPod) ?? running[0];
    const [first, ...rest] = victim?.status.containerStatuses ?? [];
    if (!victim || !first) return;
    await store.pods.patchStatus(victim, {
      containerStatuses: [{ ...first, ...restarted(first, 'OOMKilled', 137) }, ...rest],
    });
    kills.set(host, { profile, pod: keyOf(victim), before: kill?.pod === keyOf(victim) ? kill.before : victim });
  }

  const reconciler = new Reconciler(store, () => forEach(hosts(), reconcile));
  faults.on('change', reconciler.wake);
  return reconciler;
}
