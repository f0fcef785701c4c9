import type { Cloud } from '../cloud/cloud.js';
import type { Faults } from '../faults.js';
import { Ports } from '../kubernetes/control-plane/ports.js';
import type { LabCluster } from '../kubernetes/lab-cluster.js';
import { WEB_PORT } from '../kubernetes/workloads/real.js';
import type { Machine } from '../machine.js';
import type { NodeKind } from '../node-kind.js';
import { VolumeFiles } from './disks.js';
import { startSupervisor } from './supervisor.js';
import { VirtualGuest } from './virtual-guest.js';

interface VirtualNodesOptions {
  readonly cloud: Cloud;
  readonly cluster: LabCluster;
  readonly faults: Faults;
  readonly image: string;
  readonly volumeDirectory: string;
}

const [SSH_PORT, API_PORT, SUPERVISOR_PORT, KUBELET_PORT] = [22, 6443, 6444, 10250];

/** Workers that are QEMU machines, each with a real kubelet. */
export async function virtualNodes(options: VirtualNodesOptions): Promise<NodeKind> {
  const { cloud, cluster, faults, image } = options;
  const [ports, files] = [new Ports(), new VolumeFiles(options.volumeDirectory)];
  const guests = new Map<Machine, VirtualGuest>();
  const isAgentToken = (token: string): boolean =>
    token.length >= 16 && [...guests.keys()].some(({ identity }) => identity.userData.includes(token));
  const outbound = new Map([
    [API_PORT, cluster.api.port],
    [SUPERVISOR_PORT, await startSupervisor(cluster.api.pem, isAgentToken)],
  ]);
  const volumesOf = async ({ identity }: Machine): Promise<Map<number, string>> =>
    new Map(
      await Promise.all(cloud.volumesOf(identity.id).map(async (each) => [each.id, await files.of(each)] as const)),
    );

  cloud.on('network-changed', (machine) => guests.get(machine)?.follow());
  cloud.on('machine-deleted', (machine) => guests.delete(machine));
  for (const event of ['volume-attached', 'volume-detached'] as const) {
    cloud.on(event, (_volume, machine) => guests.get(machine)?.follow());
  }

  return {
    name: 'vm',
    async start(machine, directory, ssh) {
      const [kubelet, web] = [await ports.reserve(), await ports.reserve()];
      const inbound = new Map([
        [SSH_PORT, ssh],
        [KUBELET_PORT, kubelet],
        [WEB_PORT, web],
      ]);
      const serverAddress = /https:\/\/([\d.]+):6443/.exec(machine.identity.userData)?.[1] ?? '';
      const volumes = (): Promise<Map<number, string>> => volumesOf(machine);
      const guest = new VirtualGuest({ machine, directory, image, faults, inbound, outbound, serverAddress, volumes });
      guests.set(machine, guest);
      cluster.addRealNode(machine, { kubelet, web });
      return guest;
    },
  };
}
