import { ApiError } from '../../lab/cloud/errors.js';
import { requireType } from '../../lab/cloud/power.js';
import type { WorkingCopy } from './checkout.js';
import type { Host } from './host.js';
import { JOURNAL } from './journal.js';
import { rebootByKured, removeHold, upgrade } from './maintenance.js';
import { MARKER } from './objects.js';
import { nextType, X86_TYPE } from './setup.js';
import { actOf } from './terraform.js';
import type { World } from './world.js';

type Meddling = (world: World, host: Host, copy: WorkingCopy) => unknown;

/** What people, and the cluster's other controllers, do without asking the product. */
const MEDDLINGS = {
  cordon: withApi(({ stage, nodes }, host) => nodes.setCordon(stage.agent('person'), host, true)),
  uncordon: withApi(({ stage, nodes }, host) => nodes.setCordon(stage.agent('person'), host, false)),
  'remove-marker': withApi(({ stage, nodes }, { name }) => {
    const node = nodes.get(name);
    if (node) nodes.annotate(stage.agent('person'), node, { annotations: { [MARKER]: null } });
  }),
  'remove-journal': withApi(({ etcd }) => etcd.data.configMaps.delete(JOURNAL)),
  'delete-node': withApi(({ nodes }, host) => nodes.delete(host)),
  'delete-lease': withApi(({ etcd }) => (etcd.data.lock = undefined)),
  'degrade-workload': ({ workloads }) => {
    for (const app of workloads.apps) if (app.name === 'mail') app.degraded = true;
  },
  /** The pod lands there despite a cordon, like a pod with a `nodeName`. */
  'place-pod': withApi(({ workloads }, host) => workloads.place(host)),
  'edit-type': (_, { name, type }, copy) => name in copy.types && copy.setType(name, nextType(type)),
  'edit-kubelet': (_, __, copy) => (copy.reservedMi = copy.reservedMi === 200 ? 300 : 200),
  'break-configuration': (_, __, copy) => (copy.isBroken = true),
  'push-old-state': ({ terraform }, host) => terraform.pushOld(host),
  'drift-elsewhere': ({ terraform }) => (terraform.strayChange = true),
  deploy: (world, _, copy) => deploy(world, copy),
  'slow-apply': ({ stage, terraform }) => (terraform.nextDelayMs = stage.random.seconds(30, 90)),
  'stop-server': (world, host) => press(world, host, 'shutdown'),
  'start-server': (world, host) => press(world, host, 'poweron'),
  'resize-in-console': resizeInConsole,
  'stop-k3s': (_, { k3s }) => k3s.stop(),
  'break-runtime': (_, host) => (host.runtimeIsDown = true),
  'api-outage': ({ stage, etcd }) => {
    etcd.isCutOff = true;
    stage.loop.after(stage.random.seconds(10, 150), () => {
      etcd.isCutOff = false;
      stage.event(undefined, 'the API can be reached again');
    });
  },
  'write-local-data': (_, host) => (host.hasLocalData = true),
  /** Somebody finds k3s stopped, does not know why, and starts it. */
  'reinstate-k3s': (_, { k3s, phase }) => {
    k3s.isRetired = false;
    if (phase === 'up' && k3s.state === 'inactive') k3s.start();
  },
  'reach-quota': ({ hetzner: { project } }) => (project.serverQuota = project.servers.size),
  /** The types are sold out, but Hetzner still lists them as available. */
  'sell-out': ({ hetzner }) => {
    for (const type of ['cax21', X86_TYPE]) hetzner.project.stock.set(requireType(type), 'listed-available');
  },
  'block-next-join': ({ hetzner }) => (hetzner.nextCannotJoin = true),
  'kill-next-apply': ({ terraform }) => (terraform.nextDies = true),
  'add-to-configuration': (_, { slot }, copy) => copy.grow(slot.pool),
  'drop-from-configuration': (_, { slot }, copy) => copy.shrink(slot.pool),
  'remove-hold': withApi(removeHold),
  'kured-reboot': rebootByKured,
  upgrade,
} satisfies Record<string, Meddling>;

export type MeddlingName = keyof typeof MEDDLINGS;

/** Resolves when it is over, if it is something that takes time. */
export async function meddle(world: World, name: MeddlingName, host: Host, copy: WorkingCopy): Promise<void> {
  const meddling: Meddling = MEDDLINGS[name];
  world.stage.note({ kind: 'disturbance', name, node: host.name });
  // Only an old state can still refer to a deleted server.
  const outcome = host.isDeleted && name !== 'push-old-state' ? undefined : meddling(world, host, copy);
  world.stage.changed();
  await outcome;
}

/** A plain `terraform apply`, with no target and no drain. People say no to one that creates or deletes a server. */
export async function deploy({ stage, terraform }: World, copy: WorkingCopy): Promise<void> {
  if (copy.isBroken) return;
  const proposal = terraform.plan(copy);
  if (proposal.servers.some((server) => actOf(server) !== 'apply')) return;
  if ((await terraform.apply(stage.agent('person'), proposal)) === 'applied') terraform.strayChange = false;
  stage.changed();
}

export async function resizeInConsole(world: World, host: Host): Promise<void> {
  const { stage, hetzner, setup } = world;
  press(world, host, 'shutdown');
  await stage.loop.sleep(20_000);
  await hetzner.changeType(stage.agent('person'), host, nextType(host.type), !setup.keepDisk).catch(shrugOff);
}

/** A button in Hetzner's console. */
export function press({ stage, hetzner }: World, host: Host, button: 'shutdown' | 'poweron'): void {
  try {
    hetzner.power(stage.agent('person'), host, button);
  } catch (error) {
    shrugOff(error);
  }
}

/** Somebody whom Hetzner refuses gives up. */
function shrugOff(error: unknown): void {
  if (!(error instanceof ApiError)) throw error;
}

function withApi(meddling: Meddling): Meddling {
  return (world, host, copy) => world.etcd.isUp && meddling(world, host, copy);
}
