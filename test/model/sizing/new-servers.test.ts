import { describe, expect, test } from 'vitest';
import { hetznerType } from '../../support/hetzner-objects.js';
import { HOSTNAME, pod, requesting, volume } from '../../support/kube-objects.js';
import { adviceFor, type MemberFacts, ON_SALE, pool } from '../../support/sizing.js';

const free = (count: number, facts: MemberFacts, prefix?: string) =>
  pool(count, { isReplaceable: true, ...facts }, prefix);
const offered = (...args: Parameters<typeof adviceFor>) =>
  adviceFor(...args)[0]!.options.map(({ kind, type, count }) => [kind, count ?? type].join(' ').trim());
const only = (...names: string[]) => ({ types: names.map((name) => hetznerType(name)) });

const FULL = { memory: 2.9 };
const IDLE = { memoryAgo: () => 1, coresAgo: () => 0.3 };

describe('another architecture', () => {
  test('is offered by its cost, and the best in place stays among the options', () => {
    const [{ options }] = adviceFor(free(3, FULL)) as [ReturnType<typeof adviceFor>[number]];
    expect(options).toMatchObject([
      { kind: 'scale', type: 'cax11', count: 4, likelyChange: { net: 5.99 }, downsize: false },
      { kind: 'replace', type: 'cx33', architecture: 'x86', monthlyCost: { net: 25.47 }, wayBack: 'yes' },
      { kind: 'resize', type: 'cax21' },
    ]);
  });

  test('is not offered for a small saving, nor where the configuration cannot express it', () => {
    expect(offered(free(2, {}))).toEqual(['keep']);
    expect(offered(pool(3, FULL))).toEqual(['resize cax21', 'resize cax31', 'resize cax41']);
  });

  test('is the way out when the whole line is sold out', () => {
    const types = ON_SALE.map(({ name }) => hetznerType(name, { available: !name.startsWith('cax') }));
    expect(offered(free(3, FULL), { types }).slice(0, 2)).toEqual(['replace cx33', 'resize cax21']);
  });

  test("is ruled out by a volume that a storage driver's own label ties to a node", () => {
    const members = free(3, { ...FULL, node: { labels: { 'openebs.io/nodename': 'w0' } } });
    expect(offered(members, { volumes: [volume('db', ['openebs.io/nodename', 'w0'])] })).not.toContain('replace cx33');
  });

  test('is ruled out by a selector, a local volume or delete protection', () => {
    const labels = { 'kubernetes.io/arch': 'arm64' };
    const members = free(3, { ...FULL, node: { labels } });
    const offers = [
      offered(members, { pods: [pod('web-0', 'w0')] }),
      offered(members, { pods: [pod('web-0', 'w0', { spec: { nodeSelector: labels } })] }),
      offered(members, { volumes: [volume('db', [HOSTNAME, 'w0'])] }),
      offered(free(3, { ...FULL, server: { protection: { delete: true, rebuild: true } } })),
    ];
    expect(offers.map((each) => each.includes('replace cx33'))).toEqual([true, false, false, false]);
  });
});

test('a disk that has grown is left behind on new servers', () => {
  expect(offered(free(2, { ...IDLE, type: 'cax31' }), only('cax11', 'cax31'))).toEqual(['replace cax11', 'keep']);
});

describe('another count', () => {
  test('more nodes do not relieve a node that is too full by itself', () => {
    expect(offered(free(3, { memory: 3.3 }), only('cax11', 'cax31'))).toEqual(['resize cax31']);
  });

  test('more nodes hold the requests of one that is lost, and cost the list price', () => {
    const pods = [0, 1, 2].map((key) => pod(`db-${key}`, `w${key}`, { spec: requesting({ memory: '2000Mi' }) }));
    const members = free(3, { server: { created: '2026-01-01T00:00:00Z' } });
    expect(adviceFor(members, { pods, ...only('cax11', 'cax21') })[0]!.options[0]).toMatchObject({
      count: 4,
      likelyChange: { net: 5.99 },
    });
  });

  test('fewer nodes need a history, and room for the use with one more gone', () => {
    const first = (facts: MemberFacts) => offered(free(6, facts), only('cax11'))[0];
    expect([{}, { ...IDLE, memory: 0.6, memoryAgo: () => 0.6 }, { ...IDLE, memoryAgo: () => 1.6 }].map(first)).toEqual([
      'keep',
      'scale 2',
      'scale 4',
    ]);
  });

  test('fewer nodes still keep apart the pods that must be', () => {
    const apart = [{ labelSelector: { matchLabels: { app: 'db' } }, topologyKey: HOSTNAME }];
    const spec = { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } } };
    const pods = [0, 1, 2].map((key) => pod(`db-${key}`, `w${key}`, { spec }));
    expect(offered(free(6, IDLE), { pods, ...only('cax11') })[0]).toBe('scale 4');
  });

  test("two pools do not each count on the other's nodes", () => {
    const members = ['a', 'b'].flatMap((name) =>
      free(3, { ...IDLE, pool: name, memory: 2.1, memoryAgo: () => 2.1 }, name),
    );
    const counts = adviceFor(members, only('cax11')).map(({ options }) => options[0]?.count ?? 3);
    expect(counts).toEqual([2, 3]);
  });

  test('control planes stay an odd number of at least three, and need etcd', () => {
    const first = (count: number, labels = {}) =>
      offered(free(count, { ...IDLE, role: 'control-plane', node: { labels } }), only('cax11'))[0];
    const etcd = { 'node-role.kubernetes.io/etcd': 'true' };
    expect([first(5, etcd), first(3, etcd), first(5)]).toEqual(['scale 3', 'keep', 'keep']);
  });
});
