// Compares the forecast of a drain with the real kube-scheduler. SCHEDULER_SEED picks other clusters.
import { expect, onTestFinished, test } from 'vitest';
import type { z } from 'zod';
import type { ApiClient } from '../../lab/kubernetes/api/client.js';
import * as details from '../../model/kube/details.js';
import { evictablePods } from '../../model/kube/eviction.js';
import * as kube from '../../model/kube/objects.js';
import { type Prospect, prospectsOf } from '../../model/scheduling/forecast.js';
import { groupBy } from '../../model/util/group.js';
import { each, podsPath, replace, settle, startBareScheduler } from '../support/bare-scheduler.js';
import * as generated from '../support/generated-clusters.js';
import { view } from '../support/kube-objects.js';

const SEED = Number(process.env.SCHEDULER_SEED ?? 1);
const CLUSTERS = 200;
const CSI_NODES = '/apis/storage.k8s.io/v1/csinodes';

/** Each must be our reason for some pod that the scheduler leaves Pending too. */
const CAUSES = [
  ...['a cordon', 'taint dedicated', 'node selector or affinity', 'host port', 'too many pods'],
  ...['too little cpu', 'too little memory', 'too little example.com/widget'],
  ...['pod affinity', 'pod anti-affinity', 'topology spread'],
  ...['is tied to this node', 'too many volumes', 'another pod waits for the volume'],
];

type Cluster = generated.GeneratedCluster;
type Manifest = generated.Manifest;

test(`no pod that is said to move stays Pending, in ${CLUSTERS} generated clusters`, async () => {
  const { api, startScheduling } = await startBareScheduler(onTestFinished);
  const clusters = Array.from({ length: CLUSTERS }, (_, index) => generated.generateCluster(SEED, index));
  await create(api, clusters);
  const forecast = await foresee(api, clusters);

  await each(clusters, ({ drained }) =>
    api.send('PATCH', `/api/v1/nodes/${drained}`, { spec: { unschedulable: true, taints: [kube.CORDON_TAINT] } }),
  );
  const replaceable = clusters
    .flatMap(({ pods }) => pods)
    .filter(({ metadata }) => !JSON.stringify(metadata.ownerReferences).includes('DaemonSet'));
  await replace(
    api,
    replaceable.filter(({ metadata }) => forecast.has(metadata.name)),
  );
  startScheduling();
  const nodeOf = await settle(api, replaceable);

  const drained = new Set(clusters.map((cluster) => cluster.drained));
  const results = [...forecast].map(([name, prospect]) => {
    const node = nodeOf.get(name);
    return { name, ...prospect, moved: node !== undefined && !drained.has(node) };
  });
  const [moves, unsure, stays] = [
    results.filter((result) => result.kind === 'moves'),
    results.filter((result) => result.kind === 'unsure'),
    results.filter((result) => result.kind === 'stays'),
  ];
  const falseAlarms = stays.filter(({ moved }) => moved);
  const share = (some: unknown[], all: unknown[]) =>
    `${some.length} of ${all.length} (${((100 * some.length) / all.length).toFixed(1)}%)`;
  console.log(
    [
      `Seed ${SEED}: said to move ${share(moves, results)}, to stay ${share(stays, results)}, unsure ${share(unsure, results)}.`,
      `Said to move, but Pending: ${share(
        moves.filter(({ moved }) => !moved),
        moves,
      )}.`,
      `Said to stay, but moved: ${share(falseAlarms, stays)}, of which ${falseAlarms.filter(({ crowdedOut }) => crowdedOut).length} had been crowded out.`,
      `Unsure, and moved: ${share(
        unsure.filter(({ moved }) => moved),
        unsure,
      )}.`,
    ].join('\n'),
  );

  expect(moves.filter(({ moved }) => !moved)).toEqual([]);
  expect(falseAlarms.length / stays.length).toBeLessThan(0.06);
  expect(unsure.length / results.length).toBeLessThan(0.25);
  expect(moves.length / results.length).toBeGreaterThan(0.3);
  const confirmed = [...stays, ...unsure].filter(({ moved }) => !moved).map(({ reason }) => reason);
  expect(CAUSES.filter((cause) => !confirmed.some((reason) => reason.includes(cause)))).toEqual([]);
});

async function create(api: ApiClient, clusters: readonly Cluster[]) {
  const priorityClass = { metadata: { name: generated.PRIORITY_CLASS }, value: 1000 };
  await api.send('POST', '/apis/scheduling.k8s.io/v1/priorityclasses', priorityClass);
  const post = (kind: Exclude<keyof Cluster, 'id' | 'drained'>, pathOf: (manifest: Manifest) => string) =>
    each(
      clusters.flatMap((cluster) => cluster[kind]),
      (manifest) => api.send('POST', pathOf(manifest), manifest),
    );
  await post('namespaces', () => '/api/v1/namespaces');
  await post('nodes', () => '/api/v1/nodes');
  // The API server gives each new Node a not-ready taint, and no controller runs to lift it.
  await each(
    clusters.flatMap(({ nodes }) => nodes),
    ({ metadata, spec }) => api.send('PATCH', `/api/v1/nodes/${metadata.name}`, { spec }),
  );
  await post('csiNodes', () => CSI_NODES);
  await post('volumes', () => '/api/v1/persistentvolumes');
  await post('claims', ({ metadata }) => `/api/v1/namespaces/${metadata.namespace}/persistentvolumeclaims`);
  await post('pods', podsPath);
}

/** By the name of each evicted pod, from the objects as the API server gives them. */
async function foresee(api: ApiClient, clusters: readonly Cluster[]) {
  async function list<Item extends kube.KubeObject>(path: string, schema: z.ZodType<Item>) {
    const items = kube.itemsOf(schema).parse(await api.send('GET', path));
    const byCluster = groupBy(items, ({ metadata }) => metadata.labels[generated.CLUSTER_LABEL]);
    return (id: string) => byCluster.get(id) ?? [];
  }
  const nodes = await list('/api/v1/nodes', kube.nodeSchema);
  const pods = await list('/api/v1/pods', kube.podSchema);
  const volumes = await list('/api/v1/persistentvolumes', kube.volumeSchema);
  const namespaces = await list('/api/v1/namespaces', details.namespaceSchema);
  const claims = await list('/api/v1/persistentvolumeclaims', details.claimSchema);
  const csiNodes = await list(CSI_NODES, details.csiNodeSchema);
  const forecast = new Map<string, Prospect>();
  for (const { id, drained } of clusters) {
    const cluster = view({
      ...{ nodes: nodes(id), pods: pods(id), volumes: volumes(id) },
      details: {
        ...{ namespaces: namespaces(id), claims: claims(id), csiNodes: csiNodes(id) },
        ...{ jobs: [], autoscalers: [], validatingWebhooks: [], mutatingWebhooks: [] },
      },
    });
    for (const [pod, prospect] of prospectsOf(cluster, drained, evictablePods(cluster, drained))) {
      forecast.set(pod.metadata.name, prospect);
    }
  }
  return forecast;
}
