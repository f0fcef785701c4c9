import { describeCluster } from '../../../model/consent/question.js';
import { obtainConsent } from '../../engine/consent.js';
import { exclusively } from '../../engine/exclusive.js';
import { Guard } from '../../engine/guard.js';
import { type Session, stoppable } from '../../engine/session.js';
import { describeHolder } from '../../exclusion/acquire.js';
import type { Fleet } from '../../fleet/fleet.js';
import { readBareFleet } from '../../fleet/read.js';
import { attempt } from '../../fleet/reader.js';
import { type Aftermath, settleAfterRestore } from './aftermath.js';
import type { KeptData } from './old-data.js';
import { planRestore, refused, type RestoreOptions, type RestorePlan } from './plan.js';
import { rewind } from './rewind.js';
import { findServers } from './servers.js';
import { localFileOf } from './source.js';

export interface RestoreResult extends RestorePlan, Aftermath {
  readonly restored: boolean;
  readonly kept: readonly KeptData[];
}

/** The `restore` command. It needs Terraform's state, Hetzner and SSH, and the Kubernetes API only afterwards. */
export async function restoreSnapshot(session: Session, options: RestoreOptions): Promise<RestoreResult> {
  // This throws for a mistyped path, before the slow call to Terraform.
  localFileOf(options.snapshot, session.project.snapshots);
  const found = await findServers(session, options);
  const { restore, plan } = await planRestore(session, options, found);
  options.onPlan(plan);
  // A restore works without a readable kubeconfig.
  const { value: cluster } = await attempt(() => session.kubernetes.identity());
  const question = `Stop k3s on ${plan.servers.join(', ')}${cluster ? ` in ${describeCluster(cluster)}` : ''}, and put every Kubernetes object back to ${plan.snapshot.name}?`;
  await obtainConsent(session, { concerns: plan.concerns, question: options.dryRun ? undefined : question }, refused);
  if (options.dryRun) return { ...plan, restored: false, kept: [], stillMarked: [], notRestarted: [], remarks: [] };

  let unfinished: Fleet['marked'] = [];
  const lastLook = async (): Promise<void> => {
    if (!found.apiAnswers) return;
    // The journal is in etcd too, so what it says now has to be carried across.
    unfinished = (await attempt(() => readBareFleet(session))).value?.marked ?? unfinished;
    await requireNoOtherRun(session);
  };
  await lastLook();
  const kept = await rewind(restore, stoppable(session), lastLook);
  // What follows can take minutes, and a rerun after a kill would name other directories.
  const places = kept.map(({ server, path }) => `${server}:${path}`).join(', ');
  if (places) session.emit({ type: 'notice', message: `etcd is restored. The data from before is in ${places}` });
  const servers = { ...found, restored: plan.servers, leftOut: options.without };
  return { ...plan, restored: true, kept, ...(await settleAfterRestore(session, unfinished, servers)) };
}

/**
 * The lock cannot be held through a restore, and a broken cluster may not be able to store it. So it is requested only
 * if somebody seems to hold it.
 */
async function requireNoOtherRun(session: Session): Promise<void> {
  const holder = await describeHolder(session).catch(() => undefined);
  if (holder !== undefined)
    await exclusively({ session, guard: new Guard(session) }, 'restore', () => Promise.resolve());
}
