// Kubernetes objects, as the product's clients would have parsed them. None is changed once it is made.
import { nodeResources } from '../../lab/kubernetes/kubelet/allocatable.js';
import type { Values } from '../../clients/kubernetes/port.js';
import type { Configz, KubeNode, KubeObject, Metadata } from '../../model/kube/objects.js';
import type { Host } from './host.js';

export const MARKER = 'k3s-rescale/in-progress';
export const LONG_AGO = '2026-01-01T00:00:00Z';

export function metadataOf(name: string, more: Partial<Metadata> = {}): Metadata {
  return {
    name,
    namespace: '',
    uid: name,
    resourceVersion: '0',
    generation: 0,
    creationTimestamp: LONG_AGO,
    deletionTimestamp: undefined,
    labels: {},
    annotations: {},
    ownerReferences: [],
    ...more,
  };
}

export function conditionOf(type: string, status: string): KubeNode['status']['conditions'][number] {
  return { type, status, reason: undefined, message: undefined, lastTransitionTime: undefined };
}

export function merged(values: Readonly<Record<string, string>>, patch: Values = {}): Record<string, string> {
  const entries = Object.entries({ ...values, ...patch });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null));
}

export function patched<Kind extends KubeObject>(
  object: Kind,
  resourceVersion: string,
  { labels, annotations }: { readonly labels?: Values; readonly annotations?: Values } = {},
): Kind {
  const { metadata } = object;
  return {
    ...object,
    metadata: {
      ...metadata,
      resourceVersion,
      labels: labels ? merged(metadata.labels, labels) : metadata.labels,
      annotations: annotations ? merged(metadata.annotations, annotations) : metadata.annotations,
    },
  };
}

export function newNode(host: Host, metadata: Partial<Metadata>): KubeNode {
  const roles = host.isControlPlane ? ['control-plane', 'etcd'] : [];
  const labels = {
    ...Object.fromEntries(roles.map((role) => [`node-role.kubernetes.io/${role}`, 'true'])),
    'kubernetes.io/arch': architectureOf(host),
    'kubernetes.io/hostname': host.name,
    'node.kubernetes.io/instance-type': host.type,
  };
  return {
    metadata: metadataOf(host.name, { labels, ...metadata }),
    spec: { providerID: `hcloud://${host.id}`, unschedulable: false, taints: [] },
    status: statusOf(host),
  };
}

export function architectureOf({ machine }: Host): string {
  return machine.hardware.architecture === 'arm' ? 'arm64' : 'amd64';
}

const knownResources = new Map<string, ReturnType<typeof nodeResources>>();

/** What the kubelet that runs now would post. */
export function statusOf(host: Host): KubeNode['status'] {
  const { capacity, reserved } = host.k3s;
  const key = `${capacity.cores} ${capacity.storageBytes} ${reserved ?? ''}`;
  const resources = knownResources.get(key) ?? nodeResources(capacity, configzOf(host));
  knownResources.set(key, resources);
  return {
    ...resources,
    conditions: [conditionOf('Ready', host.runtimeIsDown ? 'False' : 'True')],
    addresses: [
      { type: 'InternalIP', address: host.privateIp },
      { type: 'ExternalIP', address: host.publicIp },
    ],
    nodeInfo: { bootID: host.bootId, kubeletVersion: 'v1.34.3+k3s1' },
    volumesInUse: [],
  };
}

export function configzOf({ k3s }: Host): Configz {
  const pairs = k3s.reserved?.split(',').map((pair) => pair.split('=')) ?? [];
  return {
    cpuManagerPolicy: 'none',
    memoryManagerPolicy: 'None',
    kubeReserved: Object.fromEntries(pairs.map(([key = '', value = '']) => [key, value])),
    systemReserved: {},
    evictionHard: { 'imagefs.available': '5%', 'nodefs.available': '5%' },
    evictionSoft: {},
    evictionSoftGracePeriod: {},
    evictionMinimumReclaim: { 'imagefs.available': '10%', 'nodefs.available': '10%' },
    evictionMaxPodGracePeriod: 0,
    evictionPressureTransitionPeriod: '5m0s',
  };
}

/** A name outlives its server, and may be given to a new one. */
export function isNodeOf(node: KubeNode | undefined, { publicIp }: Host): node is KubeNode {
  return node?.status.addresses[1]?.address === publicIp;
}

export function isReady(node: KubeNode | undefined): boolean {
  return node?.status.conditions[0]?.status === 'True';
}
