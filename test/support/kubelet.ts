import { expect } from 'vitest';
import { parseQuantity } from '../../lab/kubernetes/api/quantity.js';
import type { Lab, LedgerReport } from './lab.js';

export const REFERENCE_ARGUMENTS = [
  'kube-reserved=cpu=100m,memory=300Mi,ephemeral-storage=2Gi',
  'system-reserved=cpu=200m,memory=350Mi,ephemeral-storage=4Gi',
  'eviction-hard=memory.available<150Mi,nodefs.available<10%',
  'eviction-soft=nodefs.available<15%',
  'eviction-soft-grace-period=nodefs.available=2m',
  'eviction-minimum-reclaim=nodefs.available=2Gi',
];

/** By kubectl's word, and not the product's. */
export async function expectReferenceKubelets(lab: Lab): Promise<void> {
  const { items } = JSON.parse(await lab.kubectl(['get', 'nodes', '-o', 'json']));
  expect(items.length).toBeGreaterThan(1);
  for (const { metadata, status } of items) {
    const withheld = (name: string) => parseQuantity(status.capacity[name]) - parseQuantity(status.allocatable[name]);
    expect([Math.round(withheld('cpu') * 1000), withheld('memory') / 2 ** 20]).toEqual([300, 800]);
    expect(metadata.annotations['k3s.io/node-args']).toContain('cloud-provider=external');
    const configz = await lab.kubectl(['get', '--raw', `/api/v1/nodes/${metadata.name}/proxy/configz`]);
    expect(JSON.parse(configz).kubeletconfig).toMatchObject({
      kubeReserved: { cpu: '100m', memory: '300Mi', 'ephemeral-storage': '2Gi' },
      systemReserved: { cpu: '200m', memory: '350Mi', 'ephemeral-storage': '4Gi' },
      evictionHard: { 'memory.available': '150Mi', 'nodefs.available': '10%' },
      evictionSoft: { 'nodefs.available': '15%' },
      evictionSoftGracePeriod: { 'nodefs.available': '2m' },
      evictionMinimumReclaim: { 'nodefs.available': '2Gi' },
    });
  }
}

/** The nodes that any such event names, in the order of their first. */
export function nodesWith({ events }: LedgerReport, ...types: LedgerReport['events'][number]['type'][]): string[] {
  return [...new Set(events.flatMap((event) => (types.includes(event.type) && 'node' in event ? [event.node] : [])))];
}
