import type { Role } from '../kube/objects.js';
import { withheldBy } from '../kubelet/allocatable.js';
import { type KubeletSettings, REFERENCE_SETTINGS, wantedBy } from '../kubelet/section.js';

/** CPU in thousandths of a core, and memory in bytes. */
export type Resources = Readonly<Record<'cpu' | 'memory', number>>;

/** Millicores and MiB, for k3s and for the system. More memory means more pods, and so more work for both. */
const TIERS = [
  { upToGb: 4, kube: [100, 250], system: [100, 250] },
  { upToGb: 8, kube: [100, 300], system: [200, 350] },
  { upToGb: 16, kube: [200, 500], system: [200, 500] },
  { upToGb: Infinity, kube: [300, 1000], system: [200, 750] },
] as const;

/** A k3s server also runs the API server, the controllers and the datastore. */
const FOR_A_CONTROL_PLANE = [150, 1000] as const;

/**
 * These are the same for every size. They repeat k3s's own `imagefs` figures, because setting any other threshold would
 * drop those.
 */
const THRESHOLDS: KubeletSettings = {
  evictionHard: { ...REFERENCE_SETTINGS.evictionHard, 'imagefs.available': '5%' },
  evictionSoft: REFERENCE_SETTINGS.evictionSoft,
  evictionSoftGracePeriod: REFERENCE_SETTINGS.evictionSoftGracePeriod,
  evictionMinimumReclaim: { ...REFERENCE_SETTINGS.evictionMinimumReclaim, 'imagefs.available': '10%' },
  evictionMaxPodGracePeriod: '60',
};

export function suggestedSettings(role: Role, memoryGb: number): KubeletSettings {
  const { kube, system } = TIERS.find(({ upToGb }) => memoryGb <= upToGb) ?? TIERS[3];
  const [cpu, memory] = role === 'control-plane' ? FOR_A_CONTROL_PLANE : [0, 0];
  return {
    kubeReserved: { cpu: `${kube[0] + cpu}m`, memory: `${kube[1] + memory}Mi`, 'ephemeral-storage': '2Gi' },
    systemReserved: { cpu: `${system[0]}m`, memory: `${system[1]}Mi`, 'ephemeral-storage': '4Gi' },
    ...THRESHOLDS,
  };
}

/** What the suggested settings reserve. */
export function suggestedReserve(role: Role, memoryGb: number): Resources {
  return keptBy(suggestedSettings(role, memoryGb));
}

/** The most that we assume k3s and the system use themselves. Every size reserves at least this much. */
export function usualSystemUse(role: Role): Resources {
  return keptBy({ ...suggestedSettings(role, 0), evictionHard: {} });
}

function keptBy(settings: KubeletSettings): Resources {
  const { cpu, memory } = withheldBy({ cpu: 0, memory: 0, 'ephemeral-storage': 0 }, wantedBy(settings));
  return { cpu, memory };
}
