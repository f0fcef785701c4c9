// The others that take nodes out: kured and the system-upgrade-controller.
import { drain } from './drain.js';
import type { Host } from './host.js';
import { patched } from './objects.js';
import { HOLD, KURED_LOCK } from './scene.js';
import type { World } from './world.js';

export const UPGRADE_PLAN = 'k3s';

/**
 * kured drains and reboots the node, but only if its lock is free. It then uncordons the node, unless it found it
 * cordoned.
 */
export async function rebootByKured(world: World, host: Host): Promise<void> {
  const { stage, etcd, nodes } = world;
  const setLock = (value: string | null): void => {
    const { kured } = etcd.data;
    etcd.data.kured = kured && patched(kured, stage.unique(), { annotations: { [KURED_LOCK]: value } });
    stage.event(host.name, value === null ? 'is let go by kured' : 'is taken by kured');
  };
  const node = nodes.get(host.name);
  if (!stage.scene.kuredIsFree || !etcd.hasQuorum || !host.k3s.runs || !node) return;
  const lock = JSON.stringify({ nodeID: host.name, created: stage.loop.stamp(), TTL: 0 });
  setLock(lock);
  const outcome = await drain(world, stage.agent('kured'), host, {
    timeoutMs: 60_000,
    reachesApi: () => etcd.hasQuorum,
  });
  if (outcome === 'drained' && host.phase === 'up') {
    host.switchedBy = 'kured';
    host.reboot();
  }
  await whenBack(world, host);
  if (!node.spec.unschedulable) nodes.setCordon(stage.agent('kured'), host, false);
  if (etcd.data.kured?.metadata.annotations[KURED_LOCK] === lock) setLock(null);
}

/** Removes the hold, as a tool would that resets kured's DaemonSet to its manifest. */
export function removeHold({ stage, etcd }: World): void {
  const { kured } = etcd.data;
  if (kured && HOLD in kured.metadata.annotations)
    etcd.data.kured = patched(kured, stage.unique(), { annotations: { [KURED_LOCK]: null, [HOLD]: null } });
}

/** Upgrades k3s on the node, unless the Node's label disables the upgrade plan. */
export async function upgrade(world: World, host: Host): Promise<void> {
  const { stage, etcd, nodes, setup } = world;
  const label = nodes.get(host.name)?.metadata.labels[`plan.upgrade.cattle.io/${UPGRADE_PLAN}`];
  if (!setup.maintenance || label === 'disabled' || !etcd.hasQuorum || !host.k3s.runs) return;
  world.upgrading = [host.name];
  stage.event(host.name, 'is being upgraded');
  await stage.loop.sleep(stage.random.seconds(10, 30));
  if (host.phase === 'up') host.k3s.start();
  await whenBack(world, host);
  world.upgrading = [];
}

async function whenBack({ stage, etcd }: World, host: Host): Promise<void> {
  do await stage.loop.sleep(15_000);
  while (!host.k3s.runs || !etcd.hasQuorum);
}
