import type { HostFacts } from '../../guest/k3s-runtime.js';
import { architectureOf } from '../../images.js';
import type { Machine } from '../../machine.js';
import type { Node, Strings, Taint } from '../api/objects.js';
import { parseQuantity } from '../api/quantity.js';
import type { Capacity } from './allocatable.js';

export const LOCATION_LABEL = 'csi.hetzner.cloud/location';

const ZONES: Strings = { nbg1: 'nbg1-dc3', fsn1: 'fsn1-dc14', hel1: 'hel1-dc2' };

/** All that a kubelet says about its node, fixed when it starts. */
export interface Profile {
  readonly name: string;
  readonly bootId: string;
  readonly architecture: string;
  readonly capacity: Capacity;
  readonly kubeletConfig: Readonly<Record<string, unknown>>;
  readonly internalIp: string;
  readonly externalIp?: string;
  /** Written at every start. */
  readonly annotations: Strings;
  /** Written only when the Node is created, so the instance type label is stale after a resize. */
  readonly registration: { readonly labels: Strings; readonly taints: Taint[]; readonly providerID?: string };
}

/** The Node that k3s, Hetzner's cloud controller and its CSI driver would together produce for a machine. */
export function machineProfile(machine: Machine, host: HostFacts, onEtcd: boolean): Profile {
  const { id, location, publicIp } = machine.identity;
  const name = nodeNameOf(machine, host);
  const architecture = architectureOf(machine.hardware);
  const hetzner = valuesOf(host, 'kubelet-arg').some((argument) => /^(--)?cloud-provider=external$/.test(argument));
  const labels = {
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': architecture,
    ...(hetzner ? hetznerLabels(machine) : { ...instanceTypeLabels('k3s'), [LOCATION_LABEL]: location }),
    ...(host.role === 'server' && { 'node-role.kubernetes.io/control-plane': 'true' }),
    ...(onEtcd && { 'node-role.kubernetes.io/etcd': 'true' }),
    ...Object.fromEntries(valuesOf(host, 'node-label').map(splitPair)),
  };
  return {
    name,
    bootId: host.bootId,
    architecture,
    capacity: { cores: host.cores, memoryKiB: host.memoryKiB, storageBytes: host.storageBytes },
    kubeletConfig: host.kubeletConfig,
    internalIp: valuesOf(host, 'node-ip')[0]?.split(',')[0] ?? machine.privateIp ?? publicIp ?? spareAddress(id),
    externalIp: valuesOf(host, 'node-external-ip')[0] ?? (hetzner ? publicIp : undefined),
    annotations: { 'k3s.io/hostname': name, 'k3s.io/node-args': JSON.stringify(nodeArguments(host)) },
    registration: {
      labels,
      taints: valuesOf(host, 'node-taint').map(parseTaint),
      providerID: hetzner ? `hcloud://${id}` : `k3s://${name}`,
    },
  };
}

/** From Hetzner's cloud controller and its CSI driver. */
export function hetznerLabels({ identity: { location }, hardware }: Machine): Strings {
  return {
    ...instanceTypeLabels(hardware.serverType),
    [LOCATION_LABEL]: location,
    'topology.kubernetes.io/region': location,
    'topology.kubernetes.io/zone': ZONES[location] ?? `${location}-dc1`,
    'instance.hetzner.cloud/provided-by': 'cloud',
  };
}

function instanceTypeLabels(type: string): Strings {
  return { 'node.kubernetes.io/instance-type': type, 'beta.kubernetes.io/instance-type': type };
}

/** A Node that no machine backs keeps the size and address that it was created with, or gets a small server's. */
export function adoptedProfile(node: Node, ordinal: number): Profile {
  const { cpu = '2', memory = '3900000Ki', 'ephemeral-storage': storage = '37Gi' } = node.status.capacity ?? {};
  return {
    name: node.metadata.name,
    bootId: node.metadata.uid,
    architecture: node.metadata.labels?.['kubernetes.io/arch'] ?? 'arm64',
    capacity: {
      cores: parseQuantity(cpu),
      memoryKiB: Math.floor(parseQuantity(memory) / 1024),
      storageBytes: parseQuantity(storage),
    },
    kubeletConfig: { evictionHard: { 'imagefs.available': '5%', 'nodefs.available': '5%' } },
    internalIp: node.status.addresses?.find(({ type }) => type === 'InternalIP')?.address ?? spareAddress(ordinal),
    annotations: {},
    registration: { labels: {}, taints: [] },
  };
}

export function nodeNameOf(machine: Machine, host: HostFacts | undefined): string {
  return ((host && valuesOf(host, 'node-name')[0]) ?? machine.identity.name).toLowerCase();
}

/** k3s takes one value or a list for any key. */
export function valuesOf({ config }: HostFacts, key: string): string[] {
  return [config[key] ?? []].flat().map(String).filter(Boolean);
}

function nodeArguments(host: HostFacts): string[] {
  const pairs = Object.keys(host.config).flatMap((key) =>
    valuesOf(host, key).flatMap((value) => [
      `--${key}`,
      /(token|-key|datastore-endpoint)$/.test(key) ? '********' : value,
    ]),
  );
  return [host.role, ...pairs];
}

function parseTaint(text: string): Taint {
  const [pair = '', effect = ''] = text.split(':');
  const [key, value] = splitPair(pair);
  return { key, value, effect };
}

function splitPair(text: string): [string, string] {
  const [key = '', value = ''] = text.split('=');
  return [key, value];
}

function spareAddress(ordinal: number): string {
  return `10.255.${Math.floor(ordinal / 256) % 256}.${ordinal % 256}`;
}
