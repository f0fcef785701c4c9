// What a new node is held to, and what it inherits.
import { expect, test } from 'vitest';
import { describeHandMade, handMadeOn, lackedBy } from '../../../model/kube/hand-made.js';
import { membershipProblems } from '../../../model/kube/members.js';
import { skewProblem } from '../../../model/kube/skew.js';
import { forecastRun } from '../../../model/scheduling/forecast.js';
import { newcomerLike } from '../../../model/scheduling/newcomer.js';
import { node, ownedBy, pod, requesting, server, view } from '../../support/kube-objects.js';

test('only chosen labels and taints are inherited, and not one that names the old node or that the new one has', () => {
  const labels = {
    ...{ team: 'shop', zone: 'old', 'example.com/node': 'a', 'node-role.kubernetes.io/worker': 'true' },
    ...{ 'kubernetes.io/arch': 'arm64', 'csi.hetzner.cloud/location': 'nbg1', 'plan.upgrade.cattle.io/k3s': 'abc' },
  };
  const taints = ['dedicated', 'node.kubernetes.io/unschedulable', 'k3s-rescale/prefer-elsewhere'].map((key) => ({
    key,
    effect: 'NoSchedule',
  }));
  const lacked = lackedBy(
    node('b', { labels: { zone: 'new' } }),
    handMadeOn(node('a', { labels, spec: { taints } })),
    'a',
  );
  expect(describeHandMade(lacked)).toEqual([
    'label team=shop',
    'label node-role.kubernetes.io/worker=true',
    'taint dedicated:NoSchedule',
  ]);
});

test.each([
  ['v1.34.9+k3s1', 'worker', undefined],
  ['v1.31', 'worker', undefined],
  ['v1.30.1+k3s1', 'worker', 'more than three minor versions behind'],
  ['v1.35.0+k3s1', 'worker', 'never be newer than an API server'],
  ['v1.35.0+k3s1', 'control-plane', undefined],
  ['v1.36.0+k3s1', 'control-plane', 'more than one minor version'],
  ['v1.33.0+k3s1', 'control-plane', 'never be older than a kubelet'],
] as const)('%s as a %s of a 1.34 cluster', (version, role, problem) => {
  const first = server('cp');
  first.status.nodeInfo.kubeletVersion = 'v1.34.3+k3s1';
  expect(skewProblem(version, role, [first])).toEqual(problem && expect.stringContaining(problem));
});

test('the members must be exactly the Nodes, each with one vote', () => {
  const member = (name: string, isLearner = false) => ({ name: `${name}-0123abcd`, isLearner });
  const nodes = [server('a'), server('b'), server('c'), node('worker')];
  expect(membershipProblems([member('a'), member('b'), member('c')], nodes)).toEqual([]);
  expect(membershipProblems([member('a'), member('b', true), member('ghost')], nodes)).toEqual([
    'etcd has a member (ghost-0123abcd) that is not a Node of the cluster',
    'b has no vote in etcd yet',
    "c is not on etcd's member list",
  ]);
});

test('a foreseen node has the new architecture and size, less what its DaemonSets will request', () => {
  const old = node('a', { labels: { 'kubernetes.io/arch': 'arm64' } });
  const pods = [
    pod('agent-0', 'a', { metadata: ownedBy('DaemonSet', 'agent'), spec: requesting({ memory: '1Gi' }) }),
    pod('big-0', 'a', { spec: requesting({ memory: '2560Mi' }) }),
    pod('arm-0', 'a', { spec: { nodeSelector: { 'kubernetes.io/arch': 'arm64' } } }),
  ];
  const cluster = view({ nodes: [old], pods });
  const outcomeWith = (memory: number) => {
    const heir = newcomerLike(
      cluster,
      old,
      'new',
      { name: 'cax11', architecture: 'arm', cores: 2, memory: 4 },
      { name: 'x', architecture: 'x86', cores: 2, memory },
    );
    const [prospects] = forecastRun(cluster, [{ nodeName: 'a', leaves: true, arriving: [heir] }], {});
    return Object.fromEntries([...prospects!].map(([{ metadata }, { kind }]) => [metadata.name, kind]));
  };
  expect(outcomeWith(4)).toEqual({ 'big-0': 'moves', 'arm-0': 'stays' });
  expect(outcomeWith(3)).toEqual({ 'big-0': 'stays', 'arm-0': 'stays' });
});

test("a foreseen node does not have the label by which a storage driver names its model's node", () => {
  const old = node('a', { labels: { 'topology.topolvm.io/node': 'a' } });
  const type = { name: 'cax11', architecture: 'arm', cores: 2, memory: 4 };
  const { labels } = newcomerLike(view({ nodes: [old] }), old, 'new', type, type).metadata;
  expect(labels['topology.topolvm.io/node']).toBe('new');
});
