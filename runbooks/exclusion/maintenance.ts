// Pauses kured and the system-upgrade-controller, which also drain nodes, for the length of a run.
import type { Clients } from '../../clients/clients.js';
import { Conflict, NotFound } from '../../clients/kubernetes/kubectl-errors.js';
import type { UpgradeJob, UpgradePlan } from '../../model/kube/upgrade-plans.js';
import type { DaemonSet } from '../../model/kube/daemon-set.js';
import { type KubeNode, type KubeObject, nameOf } from '../../model/kube/objects.js';
import { Unreachable } from '../../model/util/errors.js';
import { type Edit, HOLD } from './hold.js';
import { holdKured, isKured, kuredAtWork, releaseKured } from './kured.js';
import { cordonsNodes, holdUpgrades, releaseUpgrades, upgradesAtWork } from './upgrades.js';

type Access = Pick<Clients, 'kubernetes' | 'clock'>;

interface Maintenance {
  readonly kureds: readonly DaemonSet[];
  readonly plans: readonly UpgradePlan[];
  readonly jobs: readonly UpgradeJob[];
  readonly nodes: readonly KubeNode[];
  readonly readAt: number;
}

const ROUNDS = 8;
const PATCHES_AT_ONCE = 4;

/** What either is doing to a node at this moment. Changes nothing. */
export async function maintenanceAtWork(access: Access): Promise<string[]> {
  return atWork(await readMaintenance(access));
}

/** The names of the objects on which a run has left its hold. Changes nothing. */
export async function heldObjects(access: Access): Promise<string[]> {
  const { kureds, nodes } = await readMaintenance(access);
  return [...kureds, ...nodes].filter(({ metadata }: KubeObject) => HOLD in metadata.annotations).map(nameOf);
}

/**
 * Pauses both, and returns an empty list once they are paused. While either is busy, it returns what they are doing and
 * pauses neither, so that they can finish: call it again until the list is empty. `permit` is called between each read
 * and its edits, and throws to prevent them.
 */
export async function holdMaintenance(access: Access, permit?: () => Promise<void>): Promise<string[]> {
  return atWork(await converge(access, (found) => (atWork(found).length > 0 ? releases(found) : holds(found)), permit));
}

/**
 * Restores a hold that somebody has removed. A node may be out by now, so this does not wait for work that has begun.
 */
export async function renewHold(access: Access, permit?: () => Promise<void>): Promise<string[]> {
  return atWork(await converge(access, (found) => (atWork(found).length > 0 ? [] : holds(found)), permit));
}

/** Releases the holds of any run, from this machine or another. */
export async function releaseMaintenance(access: Access, permit?: () => Promise<void>): Promise<void> {
  await converge(access, releases, permit);
}

function atWork({ kureds, plans, jobs, nodes, readAt }: Maintenance): string[] {
  return [...kureds.flatMap((kured) => kuredAtWork(kured, nodes, readAt)), ...upgradesAtWork(plans, jobs)];
}

function holds({ kureds, plans, nodes, readAt }: Maintenance): (Edit | undefined)[] {
  return [...kureds.map((kured) => holdKured(kured, readAt)), ...nodes.map((node) => holdUpgrades(node, plans))];
}

function releases({ kureds, nodes }: Maintenance): (Edit | undefined)[] {
  return [...kureds.map(releaseKured), ...nodes.map(releaseUpgrades)];
}

/** Edits until a fresh read finds nothing left to do, which also catches work that began between a read and an edit. */
async function converge(
  access: Access,
  editsFor: (found: Maintenance) => (Edit | undefined)[],
  permit: (() => Promise<void>) | undefined,
): Promise<Maintenance> {
  for (let round = 0; round < ROUNDS; round++) {
    const found = await readMaintenance(access);
    const edits = editsFor(found).filter((edit) => edit !== undefined);
    if (edits.length === 0) return found;
    await permit?.();
    while (edits.length > 0) await Promise.all(edits.splice(0, PATCHES_AT_ONCE).map((edit) => apply(access, edit)));
  }
  throw new Unreachable("kured's lock or the nodes' upgrade labels keep changing: something else is writing them.");
}

async function apply({ kubernetes }: Access, { kind, object, labels, annotations }: Edit): Promise<void> {
  try {
    await kubernetes.patchMetadata(kind, object, { labels, annotations });
  } catch (error) {
    if (!(error instanceof Conflict || error instanceof NotFound)) throw error;
  }
}

async function readMaintenance({ kubernetes, clock }: Access): Promise<Maintenance> {
  const [daemonSets, plans] = await Promise.all([kubernetes.daemonSets(), kubernetes.upgradePlans()]);
  const kureds = daemonSets.filter(isKured);
  const nodes = plans || kureds.length > 0 ? await kubernetes.nodes() : [];
  const jobs = plans?.some(cordonsNodes) ? await kubernetes.upgradeJobs() : [];
  return { kureds, plans: plans ?? [], jobs, nodes, readAt: clock.date() };
}
