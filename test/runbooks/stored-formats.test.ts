// A newer version must open all that an older one has stored.
import { expect, test, vi } from 'vitest';
import { parseRunLog } from '../../model/run/log.js';
import { markerOf } from '../../model/stored/marker.js';
import { releaseMaintenance } from '../../runbooks/exclusion/maintenance.js';
import { readHistory } from '../../runbooks/fleet/read.js';
import { readRollout } from '../../runbooks/procedures/kubelet/rollout.js';
import { node } from '../support/kube-objects.js';
import { MemoryCluster, type Stored } from '../support/memory-cluster.js';
import { TestClock } from '../support/ports.js';
import { reportFrom } from '../support/runs.js';
import { stored, storedText } from '../support/stored.js';

/** A cluster that has just this ConfigMap. */
function clusterWith(configMap: Stored): MemoryCluster {
  const { name, namespace } = configMap.metadata;
  const cluster = new MemoryCluster();
  vi.spyOn(cluster, 'read').mockImplementation(async (path, schema) => {
    expect(path).toBe(`/api/v1/namespaces/${namespace}/configmaps/${name}`);
    return schema.parse(configMap);
  });
  return cluster;
}

test('the marker opens whole', () => {
  const annotations = { 'k3s-rescale/in-progress': storedText('marker.json') };
  expect(markerOf(node('a', { metadata: { annotations } }))).toMatchObject(stored('marker'));
});

test('the holds on kured and on a Node are let go, and what was there before is put back', async () => {
  const cluster = new MemoryCluster();
  const spec = { template: { spec: { containers: [{ image: 'kured' }] } } };
  cluster.put('daemonsets', {
    metadata: { name: 'kured', namespace: 'kube-system', ...stored('hold-kured').metadata },
    spec,
  });
  const held = node('a');
  cluster.put('nodes', { ...held, metadata: { name: 'a', ...stored('hold-node').metadata } });

  await releaseMaintenance({ kubernetes: cluster, clock: new TestClock() });

  expect(cluster.objects.get('daemonsets/kured')!.metadata.annotations).toEqual({});
  const { labels, annotations } = cluster.objects.get('nodes/a')!.metadata;
  expect({ labels, annotations }).toEqual({
    labels: { 'plan.upgrade.cattle.io/k3s-agent': '5f1c0a7e' },
    annotations: {},
  });
});

test('the history opens', async () => {
  const history = await readHistory({ kubernetes: clusterWith(stored('history')) });
  expect([...history]).toMatchObject([[12341239, { from: 'cax11', to: 'cax21', at: '2026-12-25T13:26:38.025Z' }]]);
});

test('the record of a kubelet rollout opens whole', async () => {
  const configMap = stored('kubelet-rollout');
  expect(await readRollout(clusterWith(configMap))).toMatchObject(JSON.parse(configMap.data.rollout));
});

test.each([
  ['run-done.jsonl', 'done', 'done'],
  ['run-killed.jsonl', 'incomplete', 'unfinished'],
])('the run log %s opens with no line lost', (file, outcome, nodeOutcome) => {
  const text = storedText(file);
  const { entries, damagedLines } = parseRunLog(text, file);
  expect(damagedLines).toEqual([]);
  expect(entries).toHaveLength(text.trim().split('\n').length - 1);
  expect(reportFrom(text)).toMatchObject({ outcome, by: 'ops@laptop', nodes: [{ outcome: nodeOutcome }] });
});
