// Keeps the others that drain nodes, kured and the system-upgrade-controller, still for the length of a run.
import { Conflict, type Kubectl, NotFound } from '../../clients/kubernetes/kubectl.js';
import { Unreachable } from '../../model/util/errors.js';
import { UPGRADE_PLANS, type UpgradePlan, upgradePlanSchema } from '../../model/kube/upgrade-plans.js';
import { itemsOf, type KubeNode } from '../../model/kube/objects.js';
import type { Edit } from './hold.js';
import { type DaemonSet, daemonSetSchema, holdKured, isKured, kuredAtWork, releaseKured } from './kured.js';
import { holdUpgrades, releaseUpgrades, upgradesAtWork } from './upgrades.js';

interface Maintenance {
  readonly kureds: readonly DaemonSet[];
  readonly plans: readonly UpgradePlan[];
  readonly nodes: readonly KubeNode[];
}

const ROUNDS = 8;
const PATCHES_AT_ONCE = 4;

/** What either is doing to a node at this moment. Changes nothing. */
export async function maintenanceAtWork(kubectl: Kubectl): Promise<string[]> {
  return atWork(await readMaintenance(kubectl));
}

/**
 * Holds both off, and returns nothing once they are held. While either is at work it returns what they are doing,
 * and holds neither, so that they can finish: call it again until the list is empty.
 */
export async function holdMaintenance(kubectl: Kubectl): Promise<string[]> {
  const held = await converge(kubectl, (found) =>
    atWork(found).length > 0
      ? releases(found)
      : [...found.kureds.map(holdKured), ...found.nodes.map((node) => holdUpgrades(node, found.plans))],
  );
  return atWork(held);
}

/** Puts back what any run has held, from this machine or another. */
export async function releaseMaintenance(kubectl: Kubectl): Promise<void> {
  await converge(kubectl, releases);
}

function atWork({ kureds, plans, nodes }: Maintenance): string[] {
  return [...kureds.flatMap((kured) => kuredAtWork(kured, nodes)), ...upgradesAtWork(plans)];
}

function releases({ kureds, nodes }: Maintenance): (Edit | undefined)[] {
  return [...kureds.map(releaseKured), ...nodes.map(releaseUpgrades)];
}

/** Edits until a fresh look finds nothing left to do, which also catches work that began between a look and an edit. */
async function converge(
  kubectl: Kubectl,
  editsFor: (found: Maintenance) => (Edit | undefined)[],
): Promise<Maintenance> {
  for (let round = 0; round < ROUNDS; round++) {
    const found = await readMaintenance(kubectl);
    const edits = editsFor(found).filter((edit) => edit !== undefined);
    if (edits.length === 0) return found;
    while (edits.length > 0) await Promise.all(edits.splice(0, PATCHES_AT_ONCE).map((edit) => apply(kubectl, edit)));
  }
  throw new Unreachable("kured's lock or the nodes' upgrade labels keep changing: something else is writing them.");
}

async function apply(kubectl: Kubectl, { kind, object, labels, annotations }: Edit): Promise<void> {
  const { name, namespace, resourceVersion } = object.metadata;
  try {
    await kubectl.patch(
      kind,
      name,
      { metadata: { resourceVersion, labels, annotations } },
      namespace ? { namespace } : {},
    );
  } catch (error) {
    if (!(error instanceof Conflict || error instanceof NotFound)) throw error;
  }
}

async function readMaintenance(kubectl: Kubectl): Promise<Maintenance> {
  const [daemonSets, custom] = await Promise.all([
    kubectl.read('/apis/apps/v1/daemonsets', itemsOf(daemonSetSchema)),
    kubectl.customResources(),
  ]);
  const kureds = daemonSets.filter(isKured);
  const hasUpgrades = custom.includes(UPGRADE_PLANS.name);
  const [plans, nodes] = await Promise.all([
    hasUpgrades ? kubectl.read('/apis/upgrade.cattle.io/v1/plans', itemsOf(upgradePlanSchema)) : [],
    hasUpgrades || kureds.length > 0 ? kubectl.nodes() : [],
  ]);
  return { kureds, plans, nodes };
}
