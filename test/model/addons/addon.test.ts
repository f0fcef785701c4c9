// A made-up storage system, added as a real one would be: one definition, and one entry in the list.
import { describe, expect, test, vi } from 'vitest';
import { readClusterView, readSwitchovers } from '../../../clients/kubernetes/cluster-view.js';
import { NotFound } from '../../../clients/kubernetes/kubectl-errors.js';
import { Kubectl } from '../../../clients/kubernetes/kubectl.js';
import { baselineSchema } from '../../../model/kube/baseline.js';
import type { ClusterView } from '../../../model/kube/view.js';
import { drainConcerns } from '../../../model/rules/drain.js';
import { healthProblems } from '../../../model/rules/health.js';
import { initialHealthConcerns } from '../../../model/rules/initial-health.js';
import { placementConcerns } from '../../../model/rules/placement.js';
import { pendingSwitchovers } from '../../../model/rules/switchovers.js';
import { extendBaseline, healthBaseline } from '../../../model/rules/take-baseline.js';
import { budget, LATER, node, pod, verdicts, view } from '../../support/kube-objects.js';
import { POOLS } from './pebble.js';

vi.mock(import('../../../model/addons/list.js'), async (original) => ({
  ADDONS: [...(await original()).ADDONS, (await import('./pebble.js')).pebble],
}));

const pool = (status: object = {}, metadata: object = {}) => ({
  metadata: { name: 'fast', creationTimestamp: '2026-01-01T00:00:00Z', ...metadata },
  status: { leader: 'b', copies: ['a', 'b'], ...status },
});
const withPool = (item: object, parts: Partial<ClusterView> = {}) =>
  view({ pods: [pod('dns-1', 'c')], custom: { [POOLS.name]: [POOLS.schema.parse(item)] }, ...parts });
const stored = (cluster: ClusterView) => baselineSchema.parse(JSON.parse(JSON.stringify(healthBaseline(cluster))));

describe('the client', () => {
  const PATH = '/apis/pebble.example/v1alpha3/pools';

  /** The real client, over an API that has the built-in kinds and the given lists. */
  function clientOf(lists: Record<string, object[]>) {
    const kubectl = new Kubectl();
    const itemsAt = (path: string) => lists[path.replace('?limit=1', '')];
    vi.spyOn(kubectl, 'raw').mockImplementation(async (path) => {
      if (!itemsAt(path)) throw new NotFound(path);
      return '';
    });
    const read = vi
      .spyOn(kubectl, 'read')
      .mockImplementation(async (path, schema) => schema.parse({ items: itemsAt(path) ?? [] }));
    return { kubectl, read, paths: () => read.mock.calls.map(([path]) => path) };
  }

  test('lists its resource only where it is installed', async () => {
    const present = await readClusterView(clientOf({ [PATH]: [pool()] }).kubectl);
    expect(present.custom).toEqual({ 'pools.pebble.example': [POOLS.schema.parse(pool())] });
    expect((await readClusterView(clientOf({}).kubectl)).custom).toEqual({});
  });

  test('follows its hand-over without reading the whole cluster again', async () => {
    const lists = {
      [PATH]: [pool({ leader: 'a' })],
      '/api/v1/nodes': [node('a')],
      '/apis/postgresql.cnpg.io/v1/clusters': [],
      '/apis/longhorn.io/v1beta2/volumes': [],
    };
    const { kubectl, read, paths } = clientOf(lists);
    const before = await readClusterView(kubectl);
    expect(pendingSwitchovers(before, 'a')).toEqual(['pool fast is still led from a']);

    lists[PATH] = [pool({ leader: 'b' })];
    read.mockClear();
    expect(pendingSwitchovers(await readSwitchovers(kubectl, before), 'a')).toEqual([]);
    expect(paths().sort()).toEqual([
      '/api/v1/nodes',
      '/api/v1/pods?labelSelector=app%3Dpebble',
      '/api/v1/pods?labelSelector=cnpg.io%2Fcluster',
      PATH,
      '/apis/postgresql.cnpg.io/v1/clusters',
    ]);
  });
});

test('its concerns join those about a drain and those at the start', () => {
  expect(verdicts(drainConcerns(withPool(pool({ copies: ['a'] })), 'a'))).toEqual(['refusal pebble-last-copy']);
  expect(verdicts(initialHealthConcerns(withPool(pool({ fault: 'degraded' })), { drains: true }))).toEqual([
    'warning pebble-degraded',
  ]);
});

test('its own budget holds no drain and its own pod needs no other node, unlike any other', () => {
  const concernsFor = (app: string) => {
    const parts = { nodes: [node('a')], pods: [pod(`${app}-1`, 'a')], budgets: [budget(app, { minAvailable: 1 })] };
    const cluster = withPool(pool(), parts);
    return verdicts([...drainConcerns(cluster, 'a'), ...placementConcerns(cluster, 'a')]);
  };
  expect(concernsFor('pebble')).toEqual([]);
  expect(concernsFor('web')).toEqual(['refusal budget-never-allows', 'warning pods-down']);
});

describe('its health', () => {
  const healthy = withPool(pool());
  const degraded = withPool(pool({ fault: 'degraded' }));

  test('may be no worse than at the stored baseline', () => {
    expect(healthProblems(degraded, stored(healthy))).toEqual(['Pebble pool fast is degraded']);
    expect(healthProblems(degraded, stored(degraded))).toEqual([]);
    expect(healthProblems(withPool(pool({ fault: 'lost' })), stored(degraded))).toEqual(['Pebble pool fast is lost']);
  });

  test('is stored under one optional key, beside those of format 1', () => {
    expect(stored(degraded)).toEqual({ ...stored(healthy), addons: { pebble: { fast: 'degraded' } } });
    expect(Object.keys(stored(healthy))).toEqual('newest nodes ready daemons unsettled longhorn orphans'.split(' '));
  });

  test('is watched in a pool that is made later, once the baseline is extended', () => {
    const later = (fault?: string) => withPool(pool({ fault }, LATER));
    expect(healthProblems(later('lost'), stored(degraded))).toEqual([]);
    const extended = extendBaseline(stored(degraded), later());
    expect(healthProblems(later('degraded'), extended)).toEqual(['Pebble pool fast is degraded']);
  });
});
