import { basename } from 'node:path';
import type { SavedPlan } from '../../../clients/terraform/terraform.js';
import { type Finding, inspectPlan, plannedServers } from '../../../inspector/index.js';
import { type Concern, isRefusal, refusal } from '../../../model/consent/concern.js';
import { asServerType } from '../../../model/hetzner/type-choices.js';
import type { Session } from '../../engine/session.js';
import type { Job, Request } from './jobs.js';
import type { Survey } from './survey.js';

/** Plans one node's resize to a file, and holds that file to the same rules as the CI gate. */
export async function planNode(
  { project, accepted }: Session,
  survey: Survey,
  { target, to, keepDisk, needsEdit }: Job,
  { allowAttributes, whole = false }: Pick<Request, 'allowAttributes'> & { readonly whole?: boolean },
): Promise<{ saved: SavedPlan; refusals: Concern[] }> {
  // Terraform refuses a target that leaves out a pending move.
  const targeted = !whole && survey.plan.changes.every(({ previousAddress }) => previousAddress === undefined);
  const terraform = await project.terraform();
  const saved = await terraform.plan({ target: targeted ? target.address : undefined });
  const { findings } = inspectPlan(saved.plan, {
    expect: 'resize',
    node: String(target.server.id),
    to,
    targeted,
    allowAttributes,
    // A type named with --to is meant, whatever it undoes.
    accept: needsEdit ? ['undo-resize'] : accepted,
    serverTypes: [...survey.types, target.server.server_type].map(asServerType),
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
