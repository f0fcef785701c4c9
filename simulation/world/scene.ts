import { FAULT_NAMES } from '../../lab/faults.js';
import type { KubeNode } from '../../model/kube/objects.js';
import type { NodeScene, Scene } from '../record.js';
import type { Hetzner } from './cloud.js';
import type { Etcd } from './etcd.js';
import { type Host, MANIFEST } from './host.js';
import { isInJournal } from './journal.js';
import { isNodeOf, isReady, MARKER } from './objects.js';
import type { Stage } from './stage.js';
import type { Terraform } from './terraform.js';
import type { Workloads } from './workloads.js';

export const HOLD = 'k3s-rescale/hold';
export const KURED_LOCK = 'weave.works/kured-node-lock';

export const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

interface Parts {
  readonly stage: Stage;
  readonly hosts: readonly Host[];
  readonly hetzner: Hetzner;
  readonly etcd: Etcd;
  readonly workloads: Workloads;
  readonly terraform: Terraform;
  readonly apiAddress: string;
}

export function activeFaults({ faults }: Stage): string[] {
  return FAULT_NAMES.filter((name) => faults.isOn(name));
}

export function sceneOf(parts: Parts, faults: readonly string[]): Scene {
  const { stage, hosts, hetzner, etcd, workloads, terraform } = parts;
  const { kured, lock, nodes } = etcd.data;
  const { applying, strayChange } = terraform;
  return {
    at: stage.loop.now,
    nodes: hosts.map((host) => nodeScene(parts, host)),
    remains: hetzner.deleted.flatMap((host) => remainsOf(parts, host)),
    members: etcd.members.map(({ host, isLearner }) => ({
      name: host.name,
      id: host.id,
      isLearner,
      votes: etcd.votes(host),
    })),
    entrance: hosts.find(({ publicIp }) => parts.apiAddress.includes(`/${publicIp}:`))?.name,
    workloads: workloads.apps.map((app) => ({
      name: app.name,
      serving: workloads.pods.reduce((count, pod) => count + Number(pod.app === app && workloads.serves(pod)), 0),
      replicas: app.kind === 'DaemonSet' ? hosts.length : app.replicas,
      minAvailable: app.minAvailable,
      degraded: app.degraded,
      surged: app.scale !== undefined,
    })),
    apiUp: etcd.isUp,
    hasBalancedService: workloads.hasBalancedService,
    lockHolder: lock?.by,
    applying: applying && { by: applying.by, nodes: [...applying.pending].map(({ name }) => name) },
    held: kured !== undefined && [kured, ...nodes.values()].some(({ metadata }) => HOLD in metadata.annotations),
    kuredIsFree: kured !== undefined && !(KURED_LOCK in kured.metadata.annotations),
    strayChange,
    faults,
  };
}

function nodeScene({ hetzner, etcd, workloads, terraform }: Parts, host: Host): NodeScene {
  const { name, k3s, isControlPlane } = host;
  const named = etcd.data.nodes.get(name);
  const node = isNodeOf(named, host) ? named : undefined;
  const marker = node?.metadata.annotations[MARKER];
  const own = workloads.pods.filter((pod) => pod.host === host && pod.app.kind !== 'DaemonSet');
  const strayVolumes: string[] = [];
  for (const [volume, where] of workloads.attached) {
    if (where === host && !own.some((pod) => pod.name === volume)) strayVolumes.push(volume);
  }
  return {
    name,
    id: host.id,
    pool: host.slot.pool,
    isControlPlane,
    status: hetzner.status(host),
    powered: host.machine.powered,
    halting: host.phase === 'halting',
    type: host.type,
    typeInState: terraform.state.get(host) ?? '',
    downBy: k3s.runs && host.phase === 'up' ? undefined : host.downBy,
    k3sRuns: k3s.runs,
    etcdIsDown: isControlPlane && !etcd.votes(host),
    retired: k3s.isRetired,
    hasLocalData: host.hasLocalData,
    hasManifests: host.files.has(MANIFEST),
    reserved: k3s.reserved,
    grown: host.isGrown,
    sized:
      node?.status.nodeInfo.bootID === host.bootId &&
      k3s.capacity.cores === host.machine.hardware.cores &&
      k3s.capacity.storageBytes === host.filesystemBytes,
    registered: node !== undefined,
    ready: isReady(node),
    initialized: node?.spec.providerID !== undefined,
    cordonBy: etcd.data.cordons.get(name),
    marker: marker && (/"command":"(.*?)"/.exec(marker)?.[1] ?? 'unknown'),
    leaving: marker?.includes('"removal":') ?? false,
    inJournal: isInJournal(etcd.data, host),
    tainted: node?.spec.taints.some(({ key }) => key.startsWith('k3s-rescale/')) ?? false,
    excludedBy: node && excluderOf(node),
    pods: own.map((pod) => ({
      name: pod.name,
      workload: pod.app.name,
      serves: workloads.serves(pod),
      returned: pod.returned,
    })),
    strayVolumes,
  };
}

function remainsOf({ etcd, terraform }: Parts, host: Host): Scene['remains'] {
  const { name, id } = host;
  return [
    isNodeOf(etcd.data.nodes.get(name), host) && 'Node',
    etcd.memberOf(host) !== undefined && 'etcd member',
    terraform.state.has(host) && 'entry in the state',
  ].flatMap((what) => (what ? { name, id, what } : []));
}

function excluderOf({ metadata: { labels, annotations } }: KubeNode): NodeScene['excludedBy'] {
  if (!(EXCLUDED in labels)) return undefined;
  return 'k3s-rescale/excluded-from-load-balancers' in annotations ? 'us' : 'person';
}
