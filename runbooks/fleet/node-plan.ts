import { basename } from 'node:path';
import type { Clients } from '../../clients/clients.js';
import type { SavedPlan } from '../../clients/terraform/port.js';
import { inspectPlan } from '../../inspector/inspect.js';
import { plannedServers } from '../../inspector/servers.js';
import type { Finding } from '../../inspector/verdict.js';
import { type Concern, isRefusal, refusal, type Risk } from '../../model/consent/concern.js';
import { asServerType } from '../../model/hetzner/type-choices.js';
import type { Fleet, ManagedNode, TypeGoal } from './fleet.js';

interface PlanOptions {
  readonly allowAttributes?: readonly string[];
  /** No `-target`, as in somebody's own deploy. */
  readonly whole?: boolean;
}

/** Plans one node's resize to a file, and holds that file to the same rules as the CI gate. */
export async function planNode(
  { project, accepted }: Clients & { readonly accepted: readonly Risk[] },
  fleet: Fleet,
  target: ManagedNode,
  { to, keepDisk, needsEdit }: TypeGoal,
  { allowAttributes, whole = false }: PlanOptions,
): Promise<{ saved: SavedPlan; refusals: Concern[] }> {
  // Terraform refuses a target that leaves out a pending move.
  const targeted = !whole && !fleet.plan?.changes.some(({ previousAddress }) => previousAddress !== undefined);
  const terraform = await project.terraform();
  const saved = await terraform.plan({ target: targeted ? target.address : undefined, serverId: target.server.id });
  const { findings } = inspectPlan(saved.plan, {
    expect: 'resize',
    node: String(target.server.id),
    to,
    targeted,
    allowAttributes,
    // A type named with --to is meant, whatever it undoes.
    accept: needsEdit ? ['undo-resize'] : accepted,
    serverTypes: [...fleet.types, target.server.server_type].map(asServerType),
  });
  const refusals = findings.filter(isRefusal).map((finding) => {
    if (!targeted || finding.rule !== 'several-resizes') return asConcern(finding);
    const message = `-target=${target.address} pulls in a second server that it depends on: ${finding.message}`;
    return refusal('target-pulls-in', message, 'Change the types in separate edits, and apply each before the next.');
  });
  if (!targeted && !whole && refusals.length > 0) {
    const message =
      'The plan also gives resources new addresses, and until that is applied no server can be targeted alone.';
    const remedy = `Run "${basename(terraform.options.program)} apply -refresh-only" in ${terraform.options.directory}, which moves them in the state and changes no server; then run this again.`;
    return {
      saved,
      refusals: [refusal('move-first', message, remedy), ...refusals.filter(({ rule }) => rule !== 'several-resizes')],
    };
  }
  const planned = plannedServers(saved.plan).find(({ id }) => id === target.server.id);
  if (planned && planned.keepDiskAfter !== keepDisk) {
    const message = `keep_disk of ${target.address} has changed since this run was confirmed.`;
    refusals.push(refusal('changed-meanwhile', message, 'Run this again.'));
  }
  return { saved, refusals };
}

export function asConcern({ rule, severity, address, message, remedy, fix, risk }: Finding): Concern {
  const advice = [remedy, fix].filter(Boolean).join('\n');
  return { rule, severity, message: address ? `${address}: ${message}` : message, remedy: advice, risk };
}
