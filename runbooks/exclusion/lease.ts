import type { Clients } from '../../clients/clients.js';
import { type Fate, type ProcessId, processSchema } from '../../clients/workstation/process.js';
import type { Lease } from '../../model/kube/objects.js';
import { parseJson } from '../../model/util/json.js';

export type LockAccess = Pick<Clients, 'kubernetes' | 'clock' | 'workstation'>;

const DESCRIPTION = 'k3s-rescale/holder';
const PROCESS = 'k3s-rescale/process';

/** One run's claim to the Lease. */
export interface Claim {
  /** Unique to the run. */
  readonly identity: string;
  readonly description: string;
  readonly durationSeconds: number;
}

/** Writes our claim over the Lease as it was last seen. Throws `Conflict` if it has changed since. */
export function writeLease(
  { kubernetes, clock, workstation }: LockAccess,
  claim: Claim,
  seen: Lease | undefined,
): Promise<Lease> {
  const now = new Date(clock.date()).toISOString().replace('Z', '000Z');
  const annotations = { [DESCRIPTION]: claim.description, [PROCESS]: JSON.stringify(workstation.process) };
  const spec = {
    holderIdentity: claim.identity,
    leaseDurationSeconds: claim.durationSeconds,
    acquireTime: isHeldBy(seen, claim) ? seen?.spec.acquireTime : now,
    renewTime: now,
  };
  return kubernetes.writeLock({ annotations, spec }, seen);
}

export function isHeldBy(lease: Lease | undefined, claim: Claim): boolean {
  return lease?.spec.holderIdentity === claim.identity;
}

/** `ops@laptop (pid 4242, apply --to cax21), since 2026-03-01T02:14:09Z`. */
export function holderOf({ metadata, spec }: Lease): string {
  const since = spec.acquireTime ? `, since ${spec.acquireTime.replace(/\.\d+/, '')}` : '';
  return `${metadata.annotations[DESCRIPTION] ?? spec.holderIdentity ?? 'nobody'}${since}`;
}

export function fateOfHolder({ workstation }: LockAccess, lease: Lease): Fate {
  const process: ProcessId | undefined = parseJson(lease.metadata.annotations[PROCESS], processSchema);
  return process ? workstation.fateOf(process) : 'unknown';
}
