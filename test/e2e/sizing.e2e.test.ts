// Has the real kube-scheduler carry out the first option of `recommend`, and then lose each node. SIZING_SEED picks other clusters.
import { expect, onTestFinished, test } from 'vitest';
import type { ApiClient } from '../../lab/kubernetes/api/client.js';
import type { HetznerType } from '../../model/hetzner/objects.js';
import { CORDON_TAINT } from '../../model/kube/objects.js';
import { type Member, sizeAs } from '../../model/sizing/member.js';
import { copyOf } from '../../model/sizing/new-nodes.js';
import { Placement } from '../../model/sizing/placement.js';
import { each, podsPath, replace, settle, startBareScheduler } from '../support/bare-scheduler.js';
import type { Manifest } from '../support/generated-clusters.js';
import { type GeneratedPools, generatePools } from '../support/generated-pools.js';
import { view } from '../support/kube-objects.js';
import { adviceFor, MIB_A_GB, ON_SALE } from '../support/sizing.js';

const SEED = Number(process.env.SIZING_SEED ?? 1);
const CLUSTERS = 60;
const MOST_NODES = 11;
const STEERING = { key: 'k3s-rescale/prefer-elsewhere', effect: 'PreferNoSchedule' };

const clusters = Array.from({ length: CLUSTERS }, (_, index) => {
  const cluster = generatePools(SEED, index);
  const { verdict, options } = adviceFor(cluster.members, { pods: cluster.parsedPods })[0]!;
  const [option] = options;
  const type = option?.kind === 'scale' ? undefined : ON_SALE.find(({ name }) => name === option?.type);
  const { main } = cluster;
  const isReplaced = option?.kind === 'replace';
  const kept = isReplaced ? [] : main.slice(0, option?.count);
  const fresh = Array.from(
    { length: (option?.count ?? main.length) - kept.length },
    (_, number) => copyOf(view({ nodes: [] }), main[0]!, number).member,
  );
  const [resized, retired] = [type && !isReplaced ? main : [], main.slice(kept.length)];
  return { ...cluster, verdict, options, option, type, resized, retired, fresh, after: [...kept, ...fresh] };
});
const advised = clusters.filter(({ option }) => option);

test('the clusters get every verdict, and nearly all an option', () => {
  for (const verdict of ['too-small', 'right', 'too-large']) {
    expect(clusters.filter((cluster) => cluster.verdict === verdict).length, verdict).toBeGreaterThanOrEqual(5);
  }
  expect(advised.length).toBeGreaterThanOrEqual(50);
  expect(advised.map(({ option }) => option?.kind)).toEqual(expect.arrayContaining(['resize', 'replace', 'scale']));
});

test('no cheaper type meets the rules in place, and the best option in place does', () => {
  const reasons = advised.flatMap((cluster) => {
    const inPlace = cluster.options.find(({ kind }) => kind !== 'replace' && kind !== 'scale');
    const own = cluster.main[0]!.server.server_type;
    const best = inPlace && (ON_SALE.find(({ name }) => name === inPlace.type) ?? own);
    if (best) expect(objectionTo(cluster, best), `${cluster.id} as ${best.name}`).toBeUndefined();
    const limit = best ? priceOf(best) : Infinity;
    return ON_SALE.filter((type) => type.architecture === own.architecture && priceOf(type) < limit).map((type) => {
      const objection = objectionTo(cluster, type);
      expect(objection, `${cluster.id} as ${type.name}`).toBeDefined();
      return objection;
    });
  });
  expect(new Set(reasons)).toEqual(new Set(['disk', 'history', 'memory', 'cpu', 'requests']));
});

test('new servers are of the cheapest type that meets the rules, if that saves a tenth', () => {
  for (const cluster of advised.filter(({ main }) => main[0]!.isReplaceable)) {
    const { server_type: own, primary_disk_size: diskGb } = cluster.main[0]!.server;
    const passing = ON_SALE.filter((type) => !objectionTo(cluster, type, 0)).sort((a, b) => priceOf(a) - priceOf(b));
    const inPlace = passing.find((type) => type.architecture === own.architecture && type.disk >= diskGb);
    const best = passing.find(
      (type) =>
        priceOf(type) < 0.9 * (inPlace ? priceOf(inPlace) : Infinity) &&
        (cluster.verdict !== 'too-small' || holdsUnmoved(cluster, type)),
    );
    const replacement = cluster.options.find(({ kind }) => kind === 'replace');
    // A cheaper count can take its place among the three.
    if (replacement ?? cluster.option?.kind !== 'scale') expect(replacement?.type, cluster.id).toBe(best?.name);
  }
});

test(`with the first option, every pod is placed with any one node gone, in ${CLUSTERS} generated clusters`, async () => {
  const { api, startScheduling } = await startBareScheduler(onTestFinished);
  await each(
    advised.flatMap(({ members, fresh }) => [...members, ...fresh]),
    async ({ node }) => {
      const { name, labels } = node.metadata;
      await api.send('POST', '/api/v1/nodes', { metadata: { name, labels }, status: { ...node.status, nodeInfo: {} } });
    },
  );
  // This also lifts the not-ready taint that the API server gives each new Node.
  await each(advised, async (cluster) => {
    for (const member of cluster.members) {
      const goesOut = [...cluster.resized, ...cluster.retired].includes(member);
      await patchNode(api, member, false, goesOut ? [STEERING] : []);
      if (!goesOut) await giveSize(api, member, undefined);
    }
    for (const member of cluster.fresh)
      await giveSize(api, member, cluster.type).then(() => patchNode(api, member, true));
  });
  await each(
    advised.flatMap(({ pods, fresh }) => [...pods, ...fresh.flatMap((member) => daemonOn(member, pods))]),
    (pod) => api.send('POST', podsPath(pod), pod),
  );
  startScheduling();

  const movable = advised.flatMap(({ pods }) =>
    pods.filter((pod) => !JSON.stringify(pod.metadata).includes('DaemonSet')),
  );
  let nodeOf = await settle(api, movable);
  const podsOn = (members: Member[]) =>
    movable.filter(({ metadata }) => members.some(({ name }) => name === nodeOf.get(metadata.name)));
  const nth = (list: 'resized' | 'retired' | 'fresh' | 'after', key: number) =>
    advised.flatMap(({ [list]: members, type }) => (members[key] ? { member: members[key], type } : []));

  for (let key = 0; key < MOST_NODES; key++) {
    await each(nth('fresh', key), ({ member }) => patchNode(api, member, false));
    const turns = nth('resized', key);
    const drained = [...turns, ...nth('retired', key)].map(({ member }) => member);
    if (drained.length === 0) continue;
    await each(drained, (member) => patchNode(api, member, true));
    await replace(api, podsOn(drained));
    await settle(api, movable);
    await each(turns, ({ member, type }) => giveSize(api, member, type).then(() => patchNode(api, member, false)));
    nodeOf = await settle(api, movable);
  }
  const pendingIn = (nodes: typeof nodeOf) =>
    movable.map(({ metadata }) => metadata.name).filter((name) => !nodes.get(name));
  expect(pendingIn(nodeOf), 'after the resize').toEqual([]);

  let moved = 0;
  for (let key = 0; key < MOST_NODES; key++) {
    const lost = nth('after', key).map(({ member }) => member);
    if (lost.length === 0) break;
    const evicted = podsOn(lost);
    await each(lost, (member) => patchNode(api, member, true));
    await replace(api, evicted);
    const after = await settle(api, movable);
    expect(pendingIn(after), `without node ${key}`).toEqual([]);
    moved += evicted.filter(({ metadata }) => after.get(metadata.name) !== nodeOf.get(metadata.name)).length;
    await each(evicted, (pod) => putBack(api, pod, nodeOf.get(pod.metadata.name)));
    await each(lost, (member) => patchNode(api, member, false));
  }
  console.log(
    `Seed ${SEED}: ${advised.length} clusters, ${advised.filter(({ option }) => option?.kind !== 'keep').length} changed, ${moved} pods moved after a loss.`,
  );
  expect(moved).toBeGreaterThan(movable.length * 0.7);
});

const priceOf = (type: HetznerType) => Number(type.prices[0]!.price_monthly.net);

/** The rules of docs/sizing.md, worked out anew for a pool of equal nodes. Only the placement is the product's own. */
function objectionTo(
  { main, members, use, hasHistory, parsedPods }: GeneratedPools,
  type: HetznerType,
  leastDiskGb = main[0]!.server.primary_disk_size,
) {
  const { server_type: own, primary_disk_size: diskGb } = main[0]!.server;
  if (type.disk < leastDiskGb || diskGb * 0.2 > type.disk * 0.85) return 'disk';
  if (type.memory < own.memory && !hasHistory) return 'history';
  const [mib, millicores] =
    type.memory <= 4 ? [650, 200] : type.memory <= 8 ? [800, 300] : type.memory <= 16 ? [1150, 400] : [1900, 500];
  const speedOf = ({ name }: HetznerType) => ({ cax: 1, ccx: 1.25, cx: 1.3, cpx: 1.8 })[name.replace(/\d+/, '')]!;
  const onEach = (1.2 * main.length) / (main.length - 1);
  if ((use.memory * 1024 - 500) * onEach > type.memory * MIB_A_GB - mib) return 'memory';
  if ((use.cores * 1000 - 200) * Math.max(speedOf(own) / speedOf(type), 1) * onEach > type.cores * 1000 - millicores)
    return 'cpu';
  const cluster = view({ nodes: members.map(({ node }) => node), pods: parsedPods });
  const placement = new Placement(cluster, members, (member) =>
    sizeAs(member, main.includes(member) ? type : undefined),
  );
  return placement.shortageOf(main, []) && 'requests';
}

function holdsUnmoved({ main, members, parsedPods }: GeneratedPools, type: HetznerType) {
  const cluster = view({ nodes: members.map(({ node }) => node), pods: parsedPods });
  const sizes = (member: Member) => ({
    ...sizeAs(member, main.includes(member) ? type : undefined),
    type: member.server.server_type,
  });
  return !new Placement(cluster, members, sizes).shortageOf(main, []);
}

function daemonOn({ name }: Member, pods: Manifest[]): Manifest[] {
  const daemons = pods.filter((pod) => JSON.stringify(pod.metadata).includes('DaemonSet')).slice(0, 1);
  return daemons.map(({ metadata, spec }) => ({ metadata: { ...metadata, name }, spec: { ...spec, nodeName: name } }));
}

function patchNode(api: ApiClient, { node }: Member, cordoned: boolean, more: object[] = []) {
  const taints = [...node.spec.taints, ...(cordoned ? [CORDON_TAINT] : more)];
  return api.send('PATCH', `/api/v1/nodes/${node.metadata.name}`, { spec: { unschedulable: cordoned, taints } });
}

/** With the suggested reservations in force. */
function giveSize(api: ApiClient, member: Member, type: HetznerType | undefined) {
  const { capacity, allocatable } = sizeAs(member, type);
  const written = ({ cpu, memory }: typeof capacity) => ({ cpu: `${cpu}m`, memory: String(memory) });
  return api.send('PATCH', `/api/v1/nodes/${member.name}/status`, {
    status: { capacity: written(capacity), allocatable: written(allocatable) },
  });
}

async function putBack(api: ApiClient, pod: Manifest, nodeName: string | undefined) {
  await api.send('DELETE', `${podsPath(pod)}/${pod.metadata.name}`);
  await api.send('POST', podsPath(pod), { ...pod, spec: { ...pod.spec, nodeName } });
}
