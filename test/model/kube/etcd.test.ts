import { expect, test } from 'vitest';
import { etcdConcerns, redundancyConcerns, stopsApi } from '../../../model/kube/etcd.js';
import type { KubeNode } from '../../../model/kube/objects.js';
import { node, server, verdicts } from '../../support/kube-objects.js';

const DOWNTIME = ['refusal api-downtime', 'warning etcd-no-redundancy'];
const DOWN = ['refusal etcd-member-down'];
const noEtcd = (name: string, conditions = {}) => server(name, conditions, ['control-plane']);
const concernsOfA = (nodes: KubeNode[]) => [...etcdConcerns({ nodes }, 'a'), ...redundancyConcerns({ nodes }, 'a')];

test.each([
  ['a worker', [node('a'), server('b')], [], false],
  ['the only member', [server('a'), node('b')], DOWNTIME, true],
  ['one of two members', [server('a'), server('b')], DOWNTIME, true],
  ['one of three', [server('a'), server('b', { EtcdIsVoter: 'True' }), server('c')], [], false],
  ['one of three, itself down', [server('a', { Ready: 'Unknown' }), server('b'), server('c')], [], false],
  ['one of three, with another not Ready', [server('a'), server('b', { Ready: 'Unknown' }), server('c')], DOWN, false],
  [
    'one of three, with another not voting',
    [server('a'), server('b', { EtcdIsVoter: 'False' }), server('c')],
    DOWN,
    false,
  ],
  ['a lone SQLite server', [noEtcd('a')], ['refusal api-downtime'], true],
  ['one of two servers on an external datastore', [noEtcd('a'), noEtcd('b')], [], false],
  [
    'the last Ready server on an external datastore',
    [noEtcd('a'), noEtcd('b', { Ready: 'False' })],
    ['refusal api-downtime'],
    true,
  ],
  [
    'the only API server of three members',
    [server('a'), server('b', {}, ['etcd']), server('c', {}, ['etcd'])],
    ['refusal api-downtime'],
    true,
  ],
  ['the only member, with the API elsewhere', [server('a', {}, ['etcd']), noEtcd('b')], DOWNTIME, true],
])('%s', (_, nodes, expected, stops) => {
  expect(verdicts(concernsOfA(nodes))).toEqual(expected);
  expect(stopsApi({ nodes }, 'a')).toBe(stops);
});

test('downtime can be consented to, and a member that is down cannot', () => {
  const concerns = concernsOfA([server('a'), server('b', { Ready: 'False' })]);
  expect(concerns.map(({ risk }) => risk)).toEqual([undefined, 'api-downtime', undefined]);
  expect(concerns[0]?.message).toBe('etcd member b is not Ready, so a cannot go down as well (2 members, quorum 2).');
});
