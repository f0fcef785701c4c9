import { expect, test } from 'vitest';
import { immovableReplicas } from '../../../model/addons/longhorn.js';
import { localData } from '../../../model/rules/local-data.js';
import { HOSTNAME, longhorn, ownedBy, pod, view, volume } from '../../support/kube-objects.js';

const withPath = (path: string, readOnly = false) => ({
  volumes: [{ name: 'host', hostPath: { path } }],
  containers: [{ name: 'main', volumeMounts: [{ name: 'host', readOnly }] }],
});

test("a volume that is bound to the node counts, mounted or not, and one that is bound to the node's location does not", () => {
  const volumes = [
    volume('own', [HOSTNAME, 'a']),
    volume('lvm', ['topology.topolvm.io/node', 'a']),
    volume('other', [HOSTNAME, 'b']),
    volume('cloud', ['csi.hetzner.cloud/location', 'nbg1']),
  ];
  expect(localData(view({ volumes }), 'a')).toEqual(['volume pv-own (claim app/own)', 'volume pv-lvm (claim app/lvm)']);
});

test('a host path counts if an ordinary pod can write data to it', () => {
  const pods = [
    pod('writer-0', 'a', { spec: withPath('/srv/uploads') }),
    pod('reader-0', 'a', { spec: withPath('/srv/uploads', true) }),
    pod('logs-0', 'a', { spec: withPath('/var/log/app') }),
    pod('agent-0', 'a', { spec: withPath('/var/lib/agent'), metadata: ownedBy('DaemonSet', 'agent') }),
    pod('backup-0', 'a', { spec: withPath('/srv/backups'), status: { phase: 'Succeeded' } }),
    pod('upgrade-0', 'a', { spec: withPath('/'), status: { phase: 'Succeeded' } }),
    pod('writer-1', 'b', { spec: withPath('/srv/uploads') }),
  ];
  expect(localData(view({ pods }), 'a')).toEqual([
    'host path /srv/uploads of pod app/writer-0',
    'host path /srv/backups of pod app/backup-0',
  ]);
});

test('three Longhorn replicas on three nodes can move only once a fourth node has come', () => {
  const cluster = view(longhorn(['a', 'b', 'c']));
  expect(immovableReplicas(cluster, 'a', { leaving: ['a'], arriving: 0 })).toEqual(['vol']);
  expect(immovableReplicas(cluster, 'a', { leaving: ['a'], arriving: 1 })).toEqual([]);
});
