// Builders for what a procedure works from.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { K3sSetup } from '../../clients/guest/k3s-setup.js';
import type { GuestAccess } from '../../clients/guest/port.js';
import { readPlan } from '../../inspector/index.js';
import type { ClusterNode } from '../../model/cluster/nodes.js';
import type { Marker } from '../../model/stored/marker.js';
import type { ManagedNode, PlannedFleet } from '../../runbooks/fleet/fleet.js';
import type { Guest } from '../../runbooks/fleet/guests.js';
import { hetznerServer, hetznerType, PRICING } from './hetzner-objects.js';
import { node, view } from './kube-objects.js';
import { planOf } from './plans.js';
import { portWith } from './ports.js';

export const MARKER_V1 = readFileSync(join(import.meta.dirname, '../fixtures/stored/marker-v1.json'), 'utf8');

/** From cax11 to cax21, with the shutdown asked for. */
export const marker = (fields: Partial<Marker> = {}): Marker => ({ ...JSON.parse(MARKER_V1), ...fields });

interface Facts extends Partial<Omit<ManagedNode, 'server' | 'inState'>> {
  live?: string;
  inState?: string;
  server?: object;
}

/** A worker of cluster.yaml on which all agree, unless told otherwise. */
export function managed(name: string, { live = 'cax11', inState = live, server, ...rest }: Facts = {}): ManagedNode {
  const address = `hcloud_server.${name}`;
  const { cores, memory } = hetznerType(live);
  const capacity = { cpu: String(cores), memory: `${memory * 950}Mi`, 'ephemeral-storage': '40Gi', pods: '110' };
  return {
    ...{ name, nodeName: name, address, role: 'worker', poolKey: `pool/${name}`, configured: live },
    ...{ planned: undefined, marker: undefined, lastResize: undefined },
    declared: portWith<ClusterNode>({ pool: 'pool', key: name }),
    inState: { address, id: 1, name, serverType: inState },
    server: hetznerServer(1, name, live, server),
    node: node(name, { status: { capacity, allocatable: capacity } }),
    ...rest,
  };
}

/** Nothing is pending, and no guest was asked. */
export function fleetOf(...nodes: ManagedNode[]): PlannedFleet {
  return {
    ...{ nodes, otherServers: [], missingNodes: [], pricing: PRICING },
    marked: nodes.flatMap(({ nodeName, marker }) => (marker ? { nodeName, marker } : [])),
    state: nodes.flatMap(({ inState }) => inState ?? []),
    view: view({ nodes: nodes.flatMap(({ node }) => node ?? []) }),
    journal: { entries: new Map(), soak: undefined },
    plan: readPlan(JSON.stringify(planOf())),
    guests: { answered: new Map(), silent: new Map() },
    types: ['cax11', 'cax21', 'cax31', 'cax41'].map((type) => hetznerType(type)),
  };
}

/** An agent, as the installer leaves it. */
export function k3sSetup(fields: Partial<K3sSetup> = {}): K3sSetup {
  return {
    ...{ role: 'agent', unit: 'k3s-agent', program: '/usr/local/bin/k3s', datastore: undefined },
    ...{ configFile: '/etc/rancher/k3s/config.yaml', dataDir: '/var/lib/rancher/k3s', kubeletRoot: '/var/lib/kubelet' },
    ...{ config: {}, files: [], flags: {}, flannelInterface: undefined },
    ...{ interfaces: [], addresses: [], staticPolicies: [] },
    ...fields,
  };
}

/** The same fleet, in which this node's guest has answered. */
export function withGuest(fleet: PlannedFleet, name: string, setup: K3sSetup, host: GuestAccess = portWith()) {
  const disk = { path: '/dev/sda', bytes: 40e9 };
  const filesystem = { device: disk.path, type: 'ext4', mountPoint: '/', bytes: disk.bytes, freeBytes: 30e9 };
  const facts = {
    bootId: 'b1',
    cores: 2,
    memoryBytes: 4e9,
    disk,
    partition: undefined,
    otherPartitions: [],
    filesystem,
  };
  const answered = new Map<string, Guest>([...fleet.guests.answered, [name, { host, setup, facts }]]);
  return { ...fleet, guests: { ...fleet.guests, answered } };
}
