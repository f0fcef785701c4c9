// Owners that the copy names but does not hold, such as an operator's custom resources. Each gets an empty object.
import type { Resource } from '../kubernetes/api/collection.js';
import { apiVersionOf, definitionOf, type KindManifest } from '../kubernetes/api/resources.js';
import { type ClusterCopy, COPIED_KINDS, type CopiedObject, type CopiedOwner } from './file.js';

/** Kubernetes's own groups take no custom resources, so an absent owner from one of them gets this group. */
const OWN_GROUP = 'copy.lab.k3s-rescale';
const BUILT_IN_GROUP = /^[^.]*$|\.(k8s|kubernetes)\.io$/;

interface StandInOwner {
  readonly definition: KindManifest;
  readonly resource: Resource;
  readonly manifest: {
    readonly apiVersion: string;
    readonly kind: string;
    readonly metadata: { readonly name: string; readonly namespace: string };
    readonly spec: { replicas: number };
  };
}

/** How an owner is looked up. The version is left out, since one owner can be named under several. */
export function ownerKey({ apiVersion, kind, name }: CopiedOwner, namespace = ''): string {
  return kind === 'Node' && apiVersion === 'v1'
    ? `Node ${name}`
    : `${groupOf(apiVersion)} ${kind} ${namespace}/${name}`;
}

export function keyAsOwner({ kind, metadata }: CopiedObject): string {
  return ownerKey({ apiVersion: apiVersionOf(kind), kind, name: metadata.name }, metadata.namespace);
}

/** By `ownerKey`. An owner's `replicas` is the number of its pods, which is what a disruption budget asks it for. */
export function standInOwners({ objects, scalableKinds }: ClusterCopy): Map<string, StandInOwner> {
  const copied = new Map(objects.map((object) => [keyAsOwner(object), COPIED_KINDS.indexOf(object.kind)]));
  const owners = new Map<string, StandInOwner>();
  const versions = new Map<string, string>();
  for (const { kind, metadata } of objects) {
    for (const owner of metadata.ownerReferences ?? []) {
      const key = ownerKey(owner, metadata.namespace);
      // An owner must exist before its dependents, which rules out a pod that owns other pods.
      const existsFirst = (copied.get(key) ?? Infinity) < COPIED_KINDS.indexOf(kind);
      if (existsFirst || key.startsWith('Node ')) continue;
      const sort = `${groupOf(owner.apiVersion)} ${owner.kind}`;
      const apiVersion = versions.get(sort) ?? owner.apiVersion;
      versions.set(sort, apiVersion);
      const isScalable = scalableKinds.includes(`${apiVersion} ${owner.kind}`);
      const standIn = owners.get(key) ?? standInFor({ ...owner, apiVersion }, metadata.namespace ?? '', isScalable);
      if (kind === 'Pod') standIn.manifest.spec.replicas++;
      owners.set(key, standIn);
    }
  }
  return owners;
}

function standInFor(
  { apiVersion: original, kind, name }: CopiedOwner,
  namespace: string,
  isScalable: boolean,
): StandInOwner {
  const isTaken =
    BUILT_IN_GROUP.test(groupOf(original)) || (original === apiVersionOf('Cluster') && kind === 'Cluster');
  const apiVersion = isTaken ? `${OWN_GROUP}/v1` : original;
  // The real plural is not known. This one cannot be taken for a resource that k3s-rescale reads, such as Longhorn's.
  const plural = `copied-${kind.toLowerCase()}`;
  const resource: Resource = [`/apis/${apiVersion}`, plural];
  return {
    definition: definitionOf(kind, resource, isScalable),
    resource,
    manifest: { apiVersion, kind, metadata: { name, namespace }, spec: { replicas: 0 } },
  };
}

function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}
