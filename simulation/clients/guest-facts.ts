// What the product's guest client would have made of a host's answers.
import type { K3sSetup } from '../../clients/guest/k3s-setup.js';
import type { EtcdMemberHealth, Filesystem, GuestFacts, ServiceState } from '../../model/guest/facts.js';
import type { EtcdMember } from '../../model/kube/members.js';
import { Unreachable } from '../../model/util/errors.js';
import { memberNameOf } from '../world/etcd.js';
import { BOOT_PARTITION_BYTES, DATA_DIR, type Host, MANIFESTS_DIR } from '../world/host.js';
import { CONFIG_FILE, dropInsOf } from '../world/k3s.js';
import type { World } from '../world/world.js';

const JOIN_ADDRESS = 'https://10.0.0.101:6443';
const UNIT_STATES = {
  active: ['active', 'running'],
  starting: ['activating', 'start'],
  'auto-restart': ['activating', 'auto-restart'],
  inactive: ['inactive', 'dead'],
} as const;

export function setupOf({ isControlPlane, isFounder, files, publicIp, privateIp }: Host): K3sSetup {
  const dropIns = dropInsOf(files);
  const own = { 'node-ip': privateIp, ...(!isFounder && { server: JOIN_ADDRESS }) };
  return {
    role: isControlPlane ? 'server' : 'agent',
    unit: isControlPlane ? 'k3s' : 'k3s-agent',
    program: '/usr/local/bin/k3s',
    config: { ...own, 'kubelet-arg': dropIns.flatMap(({ args }) => args) },
    configFile: CONFIG_FILE,
    files: [
      { path: CONFIG_FILE, options: own },
      ...dropIns.map(({ path, args }) => ({ path, options: { 'kubelet-arg+': args } })),
    ],
    flags: {},
    dataDir: DATA_DIR,
    kubeletRoot: '/var/lib/kubelet',
    datastore: isControlPlane ? 'etcd' : undefined,
    flannelInterface: undefined,
    interfaces: ['eth0', 'enp7s0'],
    addresses: [publicIp, privateIp],
    staticPolicies: [],
  };
}

export function factsOf(world: World, host: Host): GuestFacts {
  const { cores, memoryKiB } = host.figures();
  return {
    bootId: host.bootId,
    cores,
    memoryBytes: memoryKiB * 1024,
    disk: { path: '/dev/sda', bytes: host.deviceBytes },
    partition: { path: '/dev/sda1', number: 1, bytes: host.partitionBytes },
    otherPartitions: [{ path: '/dev/sda15', bytes: BOOT_PARTITION_BYTES }],
    filesystem: filesystemOf(world, host),
  };
}

export function filesystemOf({ stage }: World, { name, filesystemBytes: bytes }: Host): Filesystem {
  const freeBytes = stage.faults.isOn('disk-full', name) ? 2 ** 20 : bytes * 0.75;
  return { device: '/dev/sda1', type: 'ext4', mountPoint: '/', bytes, freeBytes };
}

export function serviceStateOf({ k3s: { state, runs, restarts } }: Host): ServiceState {
  const [activeState, subState] = UNIT_STATES[state];
  return { active: runs, activeState, subState, restarts };
}

export function etcdHealthOf({ etcd }: World, host: Host): EtcdMemberHealth {
  const learner = host.k3s.runs && etcd.memberOf(host)?.isLearner === true;
  const healthy = (etcd.votes(host) || learner) && etcd.hasQuorum;
  const reason = etcd.votes(host) ? 'it has no leader' : 'it does not answer';
  return { healthy, hasLeader: healthy, isLeader: etcd.leader === host, learner, ...(!healthy && { reason }) };
}

export function etcdMembersOf({ etcd }: World, host: Host): EtcdMember[] {
  if (!etcd.votes(host) || !etcd.hasQuorum)
    throw new Unreachable(`k3s on ${host.name} does not give etcd's member list.`);
  return etcd.members.map((member) => ({ name: memberNameOf(member.host), isLearner: member.isLearner }));
}

export function manifestsOf({ files }: Host): string[] {
  return [...files.keys()].flatMap((path) =>
    path.startsWith(MANIFESTS_DIR) ? path.slice(MANIFESTS_DIR.length + 1) : [],
  );
}
