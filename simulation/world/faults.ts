import type { FaultName } from '../../lab/faults.js';
import type { Host } from './host.js';
import { resizeInConsole } from './people.js';
import type { World } from './world.js';

interface FaultModel {
  readonly scope: 'project' | 'server' | 'control plane';
  /** What happens at once. All else is done by the part that asks whether the fault is on. */
  readonly strike?: (world: World, host: Host) => void;
}

/** A new fault of the lab's does not compile until it is here. Each comment names the part that acts on it. */
const FAULT_MODELS: Readonly<Record<FaultName, FaultModel>> = {
  // lab/cloud/power.ts
  'out-of-stock': { scope: 'project' },
  'change-refused': { scope: 'server' },
  'change-fails': { scope: 'server' },
  'stays-off': { scope: 'server' },
  // clients/hetzner.ts and terraform.ts
  'read-only-token': { scope: 'project' },
  'rate-limited': { scope: 'project' },
  'api-flaky': { scope: 'project' },
  // host.ts
  'shutdown-ignored': { scope: 'server' },
  'never-boots': { scope: 'server' },
  'disk-not-grown': { scope: 'server' },
  'partition-not-grown': { scope: 'server' },
  'filesystem-not-grown': { scope: 'server' },
  'filesystem-stuck': { scope: 'server' },
  // clients/guests.ts
  'snapshot-corrupt': { scope: 'project' },
  'snapshot-missing': { scope: 'project' },
  'disk-full': { scope: 'server' },
  'ssh-drops': { scope: 'server' },
  // k3s.ts
  'kubelet-crash': { scope: 'server', strike: (_, { k3s }) => (k3s.harmless = k3s.reserved) },
  'stale-capacity': { scope: 'server' },
  // workloads.ts
  'blocked-drain': { scope: 'server' },
  'volume-stuck': { scope: 'server' },
  // etcd.ts
  'etcd-member-down': { scope: 'control plane' },
  'oom-kill': {
    scope: 'server',
    strike({ workloads }, host) {
      const pod = workloads.pods.find((each) => each.host === host);
      if (pod) pod.oomKills++;
    },
  },
  'resized-in-console': { scope: 'server', strike: (world, host) => void resizeInConsole(world, host) },
};

export function turnOn(world: World, name: FaultName, near: Host): void {
  const { scope, strike } = FAULT_MODELS[name];
  const isMisplaced = scope === 'control plane' && !near.isControlPlane;
  const host = (isMisplaced ? world.hosts.findLast(({ isControlPlane }) => isControlPlane) : undefined) ?? near;
  world.stage.note({ kind: 'disturbance', name, node: scope === 'project' ? undefined : host.name });
  world.stage.faults.turnOn(name, scope === 'project' ? undefined : host.name);
  if (!host.isDeleted) strike?.(world, host);
}

export function clearFaults({ stage, hosts, hetzner, terraform }: World): void {
  hetzner.project.serverQuota = undefined;
  hetzner.project.stock.clear();
  hetzner.nextCannotJoin = terraform.nextDies = false;
  stage.faults.clear();
  for (const host of hosts) host.heal();
}
