import { describe, expect, test } from 'vitest';
import { type Baseline, baselineSchema } from '../../../model/kube/baseline.js';
import type { Pod } from '../../../model/kube/objects.js';
import { ownerKey, podOwnerSchema } from '../../../model/kube/owners.js';
import type { ClusterView } from '../../../model/kube/view.js';
import { healthProblems } from '../../../model/rules/health.js';
import { initialHealthConcerns } from '../../../model/rules/initial-health.js';
import { ownersInDoubt } from '../../../model/rules/other-pods-health.js';
import { beforeDrainOf } from '../../../model/rules/other-pods.js';
import { extendBaseline, healthBaseline } from '../../../model/rules/take-baseline.js';
import { CRASHING, database, GOING, node, NOW, pod, server, UNREADY, view } from '../../support/kube-objects.js';

const cluster = (pods: Pod[], parts: Partial<ClusterView> = {}) =>
  view({ pods: [pod('dns-1', 'c'), ...pods], ...parts });
const baselineOf = (pods: Pod[]) => baselineSchema.parse(JSON.parse(JSON.stringify(healthBaseline(cluster(pods)))));

/** `owner` is what each lookup finds. Without it, none is allowed. */
function problems(before: Pod[] | Baseline, now: Pod[], owner?: object | 'gone', parts?: Partial<ClusterView>) {
  const baseline = Array.isArray(before) ? baselineOf(before) : before;
  const seen = cluster(now, parts);
  const reading = typeof owner === 'object' ? podOwnerSchema.parse(owner) : owner;
  const asked = reading ? ownersInDoubt(seen, baseline) : [];
  return healthProblems(seen, baseline, [], new Map(asked.map((each) => [ownerKey(each), reading!])));
}

/** One pod of each status, on node a. */
function owned(owner: string, statuses: object[], spec = {}) {
  const [apiVersion, kind, name] = owner.split(' ');
  const metadata = { ownerReferences: [{ apiVersion, kind, name, controller: true }] };
  return statuses.map((status, index) => pod(`${name}-${index}`, 'a', { metadata, spec, status }));
}

const brokers = (...statuses: object[]) => owned('example.com/v1 BrokerSet kafka', statuses);
const three = brokers({}, {}, {});
const two = brokers({}, {});
const LOST = ['BrokerSet app/kafka has 2 of 3 pods ready'];

function ownerWith(spec: object, edit: object = { time: '2026-03-01T12:03:00Z' }, more = {}) {
  const managedFields = [{ ...edit, fieldsV1: { 'f:spec': {} } }];
  return { metadata: { name: 'kafka', generation: 2, managedFields, ...more }, spec };
}
const untouched = ownerWith({ size: 1 }, { time: '2026-02-01T00:00:00Z' });

describe("an operator's pods", () => {
  test('must be as ready as before', () => {
    expect(problems(three, three)).toEqual([]);
    expect(problems(three, brokers({}, UNREADY, {}), untouched)).toEqual([`${LOST[0]}: app/kafka-1 (not ready)`]);
    expect(problems(brokers({}, CRASHING), brokers(CRASHING, {}), untouched)).toEqual([]);
  });

  test.each([
    ['is untouched, whatever its fields are called', untouched],
    ['was edited, and wants as many', ownerWith({ replicas: 3 })],
    ['may not be read', undefined],
  ])('one that is never recreated counts if the owner %s', (_, owner) => {
    expect(problems(three, two, owner)).toEqual(LOST);
  });

  test('the last one counts too', () => {
    expect(problems(brokers({}), [], untouched)).toEqual(['BrokerSet app/kafka has 0 of 1 pods ready']);
  });

  test.each<[string, object | 'gone']>([
    ['was deleted', 'gone'],
    ['is being deleted', ownerWith({ replicas: 3 }, {}, GOING)],
    ['was scaled down', ownerWith({ replicas: 2 })],
    ['was scaled down by kubectl scale', ownerWith({ replicas: 2 }, { subresource: 'scale' })],
    ['lists fewer pods, as a StrimziPodSet', ownerWith({ pods: [{}, {}] })],
    ['has lower sizes further down', ownerWith({ main: { replicas: 1 }, pools: [{ replicas: 1 }] })],
    ['has stopped for want of demand', { ...untouched, status: { state: 'stopped' } }],
  ])('none is missed if the owner %s', (_, owner) => {
    expect(problems(three, two, owner)).toEqual([]);
  });

  test.each([{ logLevel: 'debug' }, { logLevel: 'debug', broker: { replicas: 3 } }])(
    'an edit to %o excuses nothing',
    (spec) => {
      expect(problems(three, two, ownerWith(spec))).toEqual(LOST);
    },
  );

  test('those that are left after a scale-down must still be ready', () => {
    expect(problems(three, brokers({}, UNREADY), ownerWith({ replicas: 2 }))).toHaveLength(1);
  });

  test('a replacement under a new owner stands in for one pod, once it is ready', () => {
    const heir = (status: object) => owned('example.com/v1 BrokerSet next', [status]);
    expect(problems(three, [...two, ...heir({})], untouched)).toEqual([]);
    expect(problems(three, [...brokers({}), ...heir({})], untouched)).toEqual(LOST);
    expect(problems(brokers({}), heir(UNREADY), 'gone')).toEqual([
      'BrokerSet app/kafka has 0 of 1 pods ready: app/next-0 (not ready)',
    ]);
    const extended = extendBaseline(baselineOf(three), cluster([...two, ...heir({})], { readAt: NOW + 60_000 }));
    expect(problems(extended, [...two, ...heir({})], untouched)).toEqual([]);
    expect(problems([...three, ...heir({})], [...two, ...heir({})], untouched)).toEqual(LOST);
  });

  test('those that are not restarted may end, but may not hang', () => {
    const runners = (...statuses: object[]) => owned('ci.example/v1 Runner ci', statuses, { restartPolicy: 'Never' });
    const finishing = { ...UNREADY, containerStatuses: [{ name: 'main', state: { terminated: { exitCode: 0 } } }] };
    expect(problems(runners({}, {}, {}), runners({ phase: 'Failed' }, finishing))).toEqual([]);
    expect(problems(runners({}), runners(UNREADY))).toHaveLength(1);
    expect(problems(owned('batch/v1 Job backup', [{}]), owned('batch/v1 Job backup', [UNREADY]))).toEqual([]);
  });

  test("Longhorn's are not restarted, and are missed all the same", () => {
    const share = owned('longhorn.io/v1beta2 ShareManager vol', [{}], { restartPolicy: 'Never' });
    expect(problems(share, [], untouched)).toEqual(['ShareManager app/vol has 0 of 1 pods ready']);
  });

  test('a StatefulSet of another API group is a custom owner', () => {
    expect(problems(owned('apps.kruise.io/v1beta1 StatefulSet db', [{}]), [], untouched)).toHaveLength(1);
  });

  test("a database's instances are left to its add-on", () => {
    expect(healthBaseline(view(database(['a', 'b']))).owners).toBeUndefined();
  });

  test('a static pod counts while its node does', () => {
    const vip = owned('v1 Node a', [{}]);
    expect(problems(vip, [])).toEqual(['Node app/a has 0 of 1 pods ready']);
    expect(problems(vip, [], undefined, { nodes: [node('c')] })).toEqual([]);
  });

  test("the first release's baseline says nothing of them, and learns of them at the next node", () => {
    const old = { ...baselineOf(three), owners: undefined };
    expect(problems(old, two)).toEqual([]);
    expect(problems(extendBaseline(old, cluster(three)), two)).toEqual(LOST);
  });
});

describe('a bare pod', () => {
  const bare = (extra = {}) => [pod('tool', 'b', { metadata: { ownerReferences: [] }, ...extra })];

  test('may not fail or vanish', () => {
    expect(problems(bare(), bare())).toEqual([]);
    expect(problems(bare(), bare({ status: { phase: 'Failed' } }))).toEqual(['pod app/tool (Failed) no longer serves']);
    expect(problems(beforeDrainOf(baselineOf(bare()), 'a'), [])).toEqual([
      'pod app/tool is gone from b, and has no controller to recreate it',
    ]);
  });

  test("may go with its own node's drain, but must be ready if it is there", () => {
    const baseline = beforeDrainOf(baselineOf(bare()), 'b');
    expect(problems(baseline, [])).toEqual([]);
    expect(problems(baseline, bare({ status: UNREADY }))).toHaveLength(1);
  });

  test.each([
    ['is not restarted', { spec: { restartPolicy: 'Never' } }],
    ["is somebody's shell", { spec: { containers: [{ name: 'sh', stdin: true }] } }],
    ['was not ready', { status: UNREADY }],
  ])('is not missed if it %s', (_, extra) => {
    expect(problems(bare(extra), [])).toEqual([]);
  });
});

test('thousands of owners fit in the annotation, and the operator hears what is left out', () => {
  const name = (index: number) => `notebooks.example.com/v1beta1 Notebook a-notebook-with-a-name-${index}`;
  const many = cluster(Array.from({ length: 3000 }, (_, index) => owned(name(index), [{}])).flat());
  expect(JSON.stringify(healthBaseline(many)).length).toBeLessThan(96 * 1024);
  expect(initialHealthConcerns(many, { drains: true })).toMatchObject([
    { rule: 'unwatched-pods', message: expect.stringContaining('2200 more are not watched') },
  ]);
});

describe('restarts', () => {
  const at = (time: string) => `2026-03-01T${time}:00Z`;
  const restarted = (reason: string, time: string) => {
    const terminated = { reason, startedAt: at('11:51'), finishedAt: at(time) };
    return { containerStatuses: [{ name: 'main', restartCount: 3, lastState: { terminated } }] };
  };
  const untidy = (pods: Pod[], nodes = [server('cp'), node('a'), node('b')]) =>
    initialHealthConcerns(view({ pods, nodes }), { drains: false }).length > 0;
  const controller = (time: string) => pod('operator-0', 'a', { status: restarted('Error', time) });
  const rebooted = (name: string) => pod('agent-0', name, { status: restarted('Unknown', '11:55') });

  test('that came with a reboot of the node are no crash loop', () => {
    expect(untidy([rebooted('a')])).toBe(false);
    const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: at('11:55') }];
    expect(untidy([controller('11:54')], [node('a', { status: { conditions } })])).toBe(false);
  });

  test('while the API was down are no crash loop, unless they go on', () => {
    expect(untidy([controller('11:55'), rebooted('cp')])).toBe(false);
    expect(untidy([controller('11:58'), rebooted('cp')])).toBe(true);
    expect(untidy([controller('11:55'), rebooted('b')])).toBe(true);
  });
});
