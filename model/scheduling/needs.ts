import { claimOf, claimsOf, controllerOf, nameOf, type Pod, type Volume } from '../kube/objects.js';
import { type Amounts, requestsOf } from '../kube/requests.js';
import { type ClusterView, perView } from '../kube/view.js';
import { groupBy } from '../util/group.js';

export interface HostPort {
  /** `443/TCP`. */
  readonly name: string;
  readonly address: string;
}

/** What a pod takes up on a node, and what binds it to some nodes. */
export interface Needs {
  readonly requests: Amounts;
  readonly ports: readonly HostPort[];
  /** The handles of its CSI volumes, by driver. */
  readonly handles: ReadonlyMap<string, readonly string[]>;
  /** The volumes that its replacement mounts too. An ephemeral one is recreated. */
  readonly volumes: readonly Volume[];
  /** The same for all pods of one controller. */
  readonly family: string;
}

const EVERY_ADDRESS = '0.0.0.0';

export const needsIn = perView((view): ((pod: Pod) => Needs) => {
  const volumesByClaim = volumesByClaimIn(view);
  const known = new Map<Pod, Needs>();
  return (pod) => {
    const needs = known.get(pod) ?? needsOf(pod, volumesByClaim);
    known.set(pod, needs);
    return needs;
  };
});

/** `namespace/name` of the claims that outlive the pod. */
export function lastingClaimsOf({ metadata, spec }: Pod): string[] {
  return spec.volumes.flatMap(({ persistentVolumeClaim: claim }) =>
    claim ? `${metadata.namespace}/${claim.claimName}` : [],
  );
}

export function portsClash(some: readonly HostPort[], others: readonly HostPort[]): HostPort | undefined {
  return some.find(({ name, address }) =>
    others.some(
      (other) =>
        other.name === name &&
        (other.address === address || other.address === EVERY_ADDRESS || address === EVERY_ADDRESS),
    ),
  );
}

/** A released volume still names its claim, and a new claim of that name has another volume. */
function volumesByClaimIn({ volumes, details }: ClusterView): Map<string, Volume[]> {
  const bound = new Map<string | undefined, string | undefined>(
    details?.claims?.map((claim) => [nameOf(claim), claim.spec.volumeName]),
  );
  const current = volumes.filter((volume) => (bound.get(claimOf(volume)) ?? nameOf(volume)) === nameOf(volume));
  return groupBy(current, claimOf);
}

function needsOf(pod: Pod, volumesByClaim: ReadonlyMap<string, readonly Volume[]>): Needs {
  const volumesOf = (claims: string[]): Volume[] =>
    [...new Set(claims)].flatMap((claim) => volumesByClaim.get(claim) ?? []);
  const csi = volumesOf(claimsOf(pod)).flatMap(({ spec }) => spec.csi ?? []);
  const byDriver = [...groupBy(csi, ({ driver }) => driver)];
  const sidecars = pod.spec.initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always');
  const owner = controllerOf(pod);
  return {
    requests: requestsOf(pod),
    ports: [...pod.spec.containers, ...sidecars]
      .flatMap(({ ports }) => ports)
      .flatMap(({ hostPort, protocol, hostIP = EVERY_ADDRESS }) =>
        hostPort ? { name: `${hostPort}/${protocol}`, address: hostIP } : [],
      ),
    handles: new Map(byDriver.map(([driver, some]) => [driver, some.map(({ volumeHandle }) => volumeHandle)])),
    volumes: volumesOf(lastingClaimsOf(pod)),
    family: owner ? `${owner.kind} ${pod.metadata.namespace}/${owner.name}` : nameOf(pod),
  };
}
