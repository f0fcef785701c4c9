import { expect, test } from 'vitest';
import * as kube from '../../../model/kube/objects.js';
import { parseSelector, selects } from '../../../model/kube/selector.js';
import { node, pod, server } from '../../support/kube-objects.js';

test('a Node that has only just registered is read as not ready, with no figures', () => {
  const bare = kube.nodeSchema.parse({
    metadata: { name: 'a', creationTimestamp: null },
    status: { conditions: null },
  });
  expect([kube.isReady(bare), kube.bootId(bare), kube.serverIdOf(bare)]).toEqual([false, undefined, undefined]);
  expect(kube.capacityOf(bare)).toEqual({ cores: 0, memoryBytes: 0, storageBytes: 0 });
});

test('a reply without items is not an empty list', () => {
  const list = kube.itemsOf(kube.nodeSchema);
  expect(list.safeParse({ kind: 'Status' }).success).toBe(false);
  expect(list.parse({ items: null })).toEqual([]);
});

test("a pod's environment is dropped as it is read", () => {
  const spec = { containers: [{ name: 'main', env: [{ name: 'PASSWORD', value: 'hunter2' }] }] };
  expect(JSON.stringify(pod('web-1', 'a', { spec }))).not.toContain('hunter2');
});

test('only a cloud server has a server id', () => {
  const ids = ['hcloud://4711', 'hcloud://bm-12', 'hrobot://12', 'k3s://a'];
  const found = ids.map((providerID) => kube.serverIdOf(node('a', { spec: { providerID } })));
  expect(found).toEqual([4711, undefined, undefined, undefined]);
});

test('a server that runs only etcd is a control plane', () => {
  const nodes = [server('a'), server('b', {}, ['etcd']), server('c', {}, ['master']), node('d')];
  expect(nodes.map(kube.roleOf)).toEqual(['control-plane', 'control-plane', 'control-plane', 'worker']);
});

test.each([
  ['', true],
  ['app=web, tier == front', true],
  ['app!=web', false],
  ['missing!=x', true],
  ['app in (db, web),!legacy', true],
  ['app notin (db,web)', false],
  ['tier,size>2,size<4', true],
  ['constructor', false],
])('selector %j gives %s', (text, expected) => {
  expect(selects(parseSelector(text), { app: 'web', tier: 'front', size: '3' })).toBe(expected);
});

test.each(['app=web,', 'app in web', '=web', 'a b'])('%j is refused as a selector', (text) => {
  expect(() => parseSelector(text)).toThrow('is not a label selector. Write one such as app=web');
});
