import { expect, test } from 'vitest';
import { nodeResources } from '../../../lab/kubernetes/kubelet/allocatable.js';

const CAPACITY = { cores: 2, memoryKiB: 24_681_184, storageBytes: 40_000_000 * 1024 };

// What kubelet 1.34.3 reported for these settings.
test.each([
  [
    "k3s's defaults",
    { evictionHard: { 'imagefs.available': '5%', 'nodefs.available': '5%' } },
    '2 24681184Ki 38911999970',
  ],
  [
    'both reservations and two thresholds',
    {
      kubeReserved: { cpu: '100m', memory: '300Mi', 'ephemeral-storage': '2Gi' },
      systemReserved: { cpu: '200m', memory: '350Mi', 'ephemeral-storage': '4Gi' },
      evictionHard: { 'memory.available': '150Mi', 'nodefs.available': '10%' },
      evictionSoft: { 'nodefs.available': '15%' },
    },
    '1700m 23861984Ki 30421548995',
  ],
  [
    'percentages',
    { evictionHard: { 'memory.available': '5%', 'nodefs.available': '10%' } },
    '2 24009855777 36863999939',
  ],
  [
    'no thresholds',
    { kubeReserved: { cpu: '50m', memory: '300Mi', 'ephemeral-storage': '2Gi' } },
    '1950m 24373984Ki 37902848Ki',
  ],
])('allocatable with %s is what a real kubelet reports', (_, kubeletConfig, expected) => {
  const { allocatable } = nodeResources(CAPACITY, kubeletConfig);
  expect([allocatable.cpu, allocatable.memory, allocatable['ephemeral-storage']].join(' ')).toBe(expected);
});
