import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isRefusal } from '../../../model/consent/concern.js';
import { exclusively } from '../../exclusive.js';
import { describeHolder } from '../../exclusion/acquire.js';
import { type Session, stoppable } from '../../engine/session.js';
import { SNAPSHOT_DIRECTORY } from '../../snapshot.js';
import { clearLeftovers } from './leftovers.js';
import { planRestore, refused, type RestoreOptions, type RestorePlan } from './plan.js';
import { type KeptData, rewind } from './rewind.js';
import { findServers } from './servers.js';
import { localFileOf } from './source.js';

export interface RestoreResult extends RestorePlan {
  readonly restored: boolean;
  readonly kept: readonly KeptData[];
  /** Nodes that are off, or that the snapshot shows in the middle of a run and are not seen to be well now. */
  readonly stillMarked: readonly string[];
}

/** The `restore` command. It needs Terraform's state, Hetzner and SSH, and the Kubernetes API only afterwards. */
export async function restoreSnapshot(session: Session, options: RestoreOptions): Promise<RestoreResult> {
  // A mistyped path need not wait for Terraform.
  localFileOf(options.snapshot, join(session.directory, SNAPSHOT_DIRECTORY));
  const fleet = await findServers(session, options.without);
  const scratch = await mkdtemp(join(tmpdir(), 'k3s-rescale-restore-'));
  try {
    const { restore, plan } = await planRestore(session, options, fleet, scratch);
    options.onPlan(plan);
    if (plan.concerns.some(isRefusal)) throw refused(plan.concerns);
    if (options.dryRun) return { ...plan, restored: false, kept: [], stillMarked: [] };

    await session.confirm(
      `Stop k3s on ${plan.servers.join(', ')}, and put every Kubernetes object back to ${plan.snapshot.name}?`,
    );
    if (fleet.apiAnswers) await requireNoOtherRun(session);
    const kept = await rewind(restore, stoppable(session));
    return { ...plan, restored: true, kept, stillMarked: await clearLeftovers(session, fleet, options.without) };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** The lock cannot be held through a restore, and a broken cluster may not take it at all. So it is only asked for if it seems taken. */
async function requireNoOtherRun(session: Session): Promise<void> {
  const holder = await describeHolder(session.kubectl).catch(() => undefined);
  if (holder !== undefined) await exclusively(session, 'restore', () => Promise.resolve());
}
