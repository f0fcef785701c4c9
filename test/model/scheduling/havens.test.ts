import { expect, test } from 'vitest';
import { CORDON_TAINT, type KubeNode, nameOf } from '../../../model/kube/objects.js';
import { destinationOf, forecastRun } from '../../../model/scheduling/forecast.js';
import { havensFor } from '../../../model/scheduling/havens.js';
import { node, pod, requesting, server, view } from '../../support/kube-objects.js';

const tainted = (name: string, ...keys: string[]) =>
  node(name, { spec: { taints: keys.map((key) => ({ key, effect: 'NoSchedule' })) } });
const havens = (drained: KubeNode, others: KubeNode[], ...awaiting: string[]) =>
  havensFor(drained, [drained, ...others], new Set(awaiting)).map(nameOf);

test('a haven is Ready, schedulable, and not drained later', () => {
  const others = [
    node('done'),
    node('later'),
    node('down', { conditions: { Ready: 'False' } }),
    node('cordoned', { spec: { unschedulable: true } }),
  ];
  expect(havens(node('a'), others, 'later')).toEqual(['done']);
});

test('a control plane is a haven only for the pods of another', () => {
  expect([havens(node('a'), [server('s')]), havens(server('t'), [server('s')])]).toEqual([[], ['s']]);
});

test('a pool with a taint has its havens within that pool', () => {
  const others = [tainted('db', 'db'), tainted('gpu', 'gpu')];
  expect([havens(tainted('a', 'db', CORDON_TAINT.key), others), havens(node('a'), others)]).toEqual([['db'], []]);
});

test('the forecast steers a pod only in a turn that has a haven', () => {
  const busy = (name: string, nodeName: string) => pod(name, nodeName, { spec: requesting({ memory: '1Gi' }) });
  const [web, api] = [pod('web-1', 'a'), pod('api-1', 'b')];
  const nodes = [node('a'), node('b'), node('c'), server('s')];
  const pods = [web, api, busy('etcd-1', 's'), busy('cache-1', 'b')];
  const turns = ['a', 'b', 'c'].map((nodeName) => ({ nodeName }));
  const [first, second] = forecastRun(view({ nodes, pods }), turns, {});
  expect([destinationOf(first!.get(web)), destinationOf(second!.get(api))]).toEqual(['c', 'a']);
});
