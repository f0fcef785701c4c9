import { type Kubectl, unlessMissing } from '../../clients/kubernetes/kubectl.js';
import { SECOND } from '../../model/util/duration.js';
import { parseJson } from '../../model/util/json.js';
import { type Lease, leaseSchema } from '../../model/kube/objects.js';
import { type ProcessId, processSchema } from '../../clients/workstation/process.js';

const NAME = 'k3s-rescale';
const COLLECTION = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';
const PATH = `${COLLECTION}/${NAME}`;
const DESCRIPTION = 'k3s-rescale/holder';
const PROCESS = 'k3s-rescale/process';

/** Well under the Lease's duration, so that a request sent into an API gap does not use up the chance to renew. */
const LIMIT = { requestTimeoutMs: 8 * SECOND };

/** One run's claim to the Lease. */
export interface Claim {
  /** Unique to the run. */
  readonly identity: string;
  readonly description: string;
  readonly process: ProcessId;
  readonly durationSeconds: number;
}

export function readLease(kubectl: Kubectl): Promise<Lease | undefined> {
  return unlessMissing(kubectl.read(PATH, leaseSchema, LIMIT));
}

/** Writes our claim over the Lease as it was last seen. Throws `Conflict` if it has changed since. */
export function writeLease(kubectl: Kubectl, claim: Claim, seen: Lease | undefined): Promise<Lease> {
  const now = new Date().toISOString().replace('Z', '000Z');
  const lease = {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: {
      name: NAME,
      uid: seen?.metadata.uid,
      resourceVersion: seen?.metadata.resourceVersion,
      annotations: { [DESCRIPTION]: claim.description, [PROCESS]: JSON.stringify(claim.process) },
    },
    spec: {
      holderIdentity: claim.identity,
      leaseDurationSeconds: claim.durationSeconds,
      acquireTime: isHeldBy(seen, claim) ? seen?.spec.acquireTime : now,
      renewTime: now,
    },
  };
  return seen ? kubectl.replace(PATH, lease, leaseSchema, LIMIT) : kubectl.create(COLLECTION, lease, leaseSchema);
}

/** Throws `Conflict` if the Lease has changed since it was seen. */
export function deleteLease(kubectl: Kubectl, { metadata: { uid, resourceVersion } }: Lease): Promise<void> {
  return kubectl.delete(PATH, { uid, resourceVersion });
}

export function isHeldBy(lease: Lease | undefined, claim: Claim): boolean {
  return lease?.spec.holderIdentity === claim.identity;
}

/** `ops@laptop (pid 4242, apply --to cax21), since 2026-03-01T02:14:09Z`. */
export function holderOf({ metadata, spec }: Lease): string {
  const since = spec.acquireTime ? `, since ${spec.acquireTime.replace(/\.\d+/, '')}` : '';
  return `${metadata.annotations[DESCRIPTION] ?? spec.holderIdentity ?? 'nobody'}${since}`;
}

export function processOf(lease: Lease): ProcessId | undefined {
  return parseJson(lease.metadata.annotations[PROCESS], processSchema);
}
