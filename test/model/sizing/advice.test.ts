import { describe, expect, test } from 'vitest';
import type { Advice } from '../../../model/sizing/advice.js';
import { samplesOf } from '../../../model/sizing/samples.js';
import { hetznerType } from '../../support/hetzner-objects.js';
import { HOSTNAME, mounting, pod, requesting, UNSCHEDULABLE, volume } from '../../support/kube-objects.js';
import { adviceFor, member, type MemberFacts, ON_SALE, pool, recommendationFor, sizeOf } from '../../support/sizing.js';

const only = (...args: Parameters<typeof adviceFor>) => adviceFor(...args)[0]!;
const offered = ({ options }: Advice) => options.map(({ kind, type }) => type ?? kind);
const needing = (name: string, nodeName: string | undefined, memory: string, spec = {}) =>
  pod(name, nodeName, { spec: { ...requesting({ memory }), ...spec } });
const withStock = (name: string, offer: object) =>
  ON_SALE.map((type) => (type.name === name ? hetznerType(name, offer) : type));

/** Large, idle, watched for a month, and with a disk that every type has room for. */
const IDLE: MemberFacts = { type: 'cax31', server: { primary_disk_size: 40 }, memoryAgo: () => 1, coresAgo: () => 0.3 };
const OLD = { created: '2026-01-01T00:00:00Z' };

describe('memory', () => {
  test('nodes that cannot take each other are too small, and the cheapest type that can comes first', () => {
    const advice = only(pool(3, { memory: 3 }));
    expect(advice).toMatchObject({ verdict: 'too-small', survivesNodeLoss: false });
    expect(advice.reason).toContain('without w0, the pods would use 122% of the memory');
    expect(offered(advice)).toEqual(['cax21', 'cax31', 'cax41']);
    expect(advice.options[0]).toMatchObject({
      monthlyCost: { net: 31.47 },
      likelyChange: { net: 13.5 },
      wayBack: 'keep-disk',
    });
    expect(advice.kubelet?.kubeReserved?.memory).toBe('300Mi');
  });

  test('the margin decides a close case', () => {
    const members = pool(3, { memory: 2.3 });
    expect([0.1, 0.2].map((margin) => only(members, { margin }).verdict)).toEqual(['right', 'too-small']);
  });

  test('one reading never shrinks a pool, and a month of history does', () => {
    const unwatched = only(pool(3, { ...IDLE, memoryAgo: undefined }));
    expect([unwatched.verdict, offered(unwatched)]).toEqual(['right', ['keep']]);
    expect(unwatched.notes.join()).toContain('no recent memory history');
    const watched = only(pool(3, IDLE));
    expect([watched.verdict, offered(watched)]).toEqual(['too-large', ['cax11', 'cax21', 'keep']]);
    expect(watched.options[0]?.downsize).toBe(true);
  });

  test.each<[string, MemberFacts['memoryAgo']]>([
    ['eight days that ended three weeks ago', (days) => (days > 22 ? 1 : undefined)],
    ['six days', (days) => (days < 6 ? 1 : undefined)],
    ['a month that misses every Sunday night', (days) => (days % 7 > 2 && days % 7 < 2.2 ? undefined : 1)],
  ])('a history of %s does not shrink a pool, even if only one node has it', (_, memoryAgo) => {
    expect(only([...pool(2, IDLE), member('w2', { ...IDLE, memoryAgo })]).verdict).toBe('right');
  });

  test('a peak of a single quarter of an hour counts', () => {
    expect(offered(only(pool(3, { ...IDLE, memoryAgo: (days) => (days === 9 ? 3.5 : 1) })))[0]).toBe('cax21');
  });

  test('a pod that has moved from node to node counts once', () => {
    const holder = (index: number) => (days: number) => (Math.floor(days) % 3 === index ? 2.8 : 0.8);
    const members = [0, 1, 2].map((index) => member(`w${index}`, { ...IDLE, memoryAgo: holder(index) }));
    expect(offered(only(members))[0]).toBe('cax11');
  });

  test("a node's gap during the others' peak is not taken for no use", () => {
    const peaking = (days: number) => (days === 9 ? 2.9 : 1);
    const gappy = member('w2', { ...IDLE, memoryAgo: (days) => (days === 9 ? undefined : days === 2 ? 2.9 : 1) });
    expect(offered(only([...pool(2, { ...IDLE, memoryAgo: peaking }), gappy]))[0]).toBe('cax21');
  });

  test('a roll of the pool, in which each node has briefly held the pods of another, is no peak', () => {
    const rolled = { type: 'cax21', memory: 3, memoryAgo: (days: number) => (days === 9 ? 4.25 : 3) };
    expect([undefined, 9].map((bootedDaysAgo) => only(pool(3, { ...rolled, bootedDaysAgo })).verdict)).toEqual([
      'too-small',
      'right',
    ]);
  });

  test('a large pod that requests little must fit on one node', () => {
    const members = [0, 1, 2, 3, 4].map((key) =>
      member(`w${key}`, { ...IDLE, memory: 4.8, memoryAgo: () => 4.8, podUse: { [`db-${key}`]: 4.3 } }),
    );
    const advice = only(members, { pods: members.map(({ name }, key) => needing(`db-${key}`, name, '1Gi')) });
    expect([advice.verdict, offered(advice)]).toEqual(['right', ['keep']]);
    expect(advice.notes.join()).toContain('the best node for app/db-0 would use');
  });

  test('pods on local volumes need no room elsewhere', () => {
    const keys = [0, 1, 2];
    const members = keys.map((key) => member(`w${key}`, { memory: 2.8, podUse: { [`db-${key}`]: 2.3 } }));
    const pods = keys.map((key) => needing(`db-${key}`, `w${key}`, '1Gi', mounting(`db-${key}`)));
    expect(
      only(members, { pods, volumes: keys.map((key) => volume(`db-${key}`, [HOSTNAME, `w${key}`])) }).verdict,
    ).toBe('right');
  });

  test('a server that has lost its Node leaves its pool unjudged', () => {
    expect(only(pool(1, IDLE), { absent: [{ name: 'w1', pool: 'workers' }] })).toMatchObject({
      verdict: 'unknown',
      options: [],
    });
  });

  test('a sample that is no number is a gap', () => {
    expect(
      samplesOf(
        [
          [1, 'NaN'],
          [2, ''],
          [3, '+Inf'],
          [4, '7'],
        ],
        1,
      ).points,
    ).toEqual([[4000, 7]]);
  });

  test('a node that nothing has measured gives no verdict and no option, unless another shows a lack', () => {
    const silent = member('w2', { memory: null });
    expect(only([...pool(2), silent])).toMatchObject({ verdict: 'unknown', options: [], survivesNodeLoss: undefined });
    expect(only([...pool(2, { memory: 3.5 }), silent]).verdict).toBe('too-small');
  });

  test('MemoryPressure means too small, and an OOM kill keeps a pool from shrinking', () => {
    const pressed = only([...pool(2), member('w2', { node: { conditions: { MemoryPressure: 'True' } } })]);
    expect([pressed.reason, offered(pressed)[0]]).toEqual(['w2 has MemoryPressure', 'cax21']);
    const status = { containerStatuses: [{ name: 'main', lastState: { terminated: { reason: 'OOMKilled' } } }] };
    const killed = only(pool(3, IDLE), { pods: [pod('web-1', 'w0', { status })] });
    expect([killed.verdict, killed.signs]).toEqual(['right', ['container main of app/web-1 on w0 was OOM-killed']]);
  });
});

describe('CPU and disk', () => {
  test('busy hours count for CPU, and rare minutes do not', () => {
    const busyFor = (share: number) => pool(3, { coresAgo: (days) => (days % 1 < share ? 1.8 : 0.3) });
    expect([0.02, 0.2].map((share) => only(busyFor(share)).verdict)).toEqual(['right', 'too-small']);
  });

  test('slower cores count for less', () => {
    const busy = (cores: number) =>
      pool(3, { ...IDLE, type: 'cpx32', memoryAgo: undefined, cores, coresAgo: () => cores });
    expect([1, 2].map((cores) => offered(only(busy(cores)))[0])).toEqual(['cx33', 'cx43']);
  });

  test('a full disk needs a type that grows it', () => {
    expect(offered(only(pool(3, { diskShare: 0.9 })))[0]).toBe('cax21');
    expect(only(pool(3, { diskShare: 0.9, keepDisk: true }))).toMatchObject({ verdict: 'too-small', options: [] });
    expect(only(pool(3, { diskShare: 0.84 })).verdict).toBe('right');
  });

  test('DiskPressure needs a type with a larger disk, and a disk that was not measured is named', () => {
    const pressed = only(pool(3, { node: { conditions: { DiskPressure: 'True' } } }));
    expect(pressed).toMatchObject({
      reason: 'w0 has DiskPressure',
      options: [{ type: 'cax21', wayBack: 'no' }, {}, {}],
    });
    expect(only(pool(3, { ...IDLE, memory: null })).notes[0]).toContain('was not measured');
  });

  test('a disk that has grown rules out the smaller types, and the note says so', () => {
    const advice = only(pool(3, { ...IDLE, server: {} }));
    expect([advice.verdict, offered(advice)]).toEqual(['too-large', ['keep']]);
    expect(advice.notes.join()).toContain('a disk never shrinks');
  });

  test('a control plane keeps two cores', () => {
    const types = ['cpx12', 'cpx22', 'cpx32'].map((name) => hetznerType(name));
    const idle = { ...IDLE, type: 'cpx32', memory: 0.4, memoryAgo: () => 0.4, cores: 0.1, coresAgo: () => 0.1 };
    const firstFor = (role: MemberFacts['role']) => offered(only(pool(3, { ...idle, role }), { types }))[0];
    expect([firstFor('worker'), firstFor('control-plane')]).toEqual(['cpx12', 'cpx22']);
  });
});

describe('requests', () => {
  test('a pod that fits the sum of the free room, but no one node, makes the pool too small', () => {
    const advice = only(pool(3), { pods: ['w0', 'w1', 'w2'].map((name) => needing(`db-${name}`, name, '2000Mi')) });
    expect([advice.verdict, advice.survivesNodeLoss, offered(advice)[0]]).toEqual(['too-small', false, 'cax21']);
    expect(advice.reason).toContain('app/db-w0');
  });

  test('a pod that is tied to its node is named, asks for no growth, and must fit a smaller node', () => {
    const tied = { pods: [needing('db-0', 'w0', '5Gi', mounting('db'))], volumes: [volume('db', [HOSTNAME, 'w0'])] };
    const advice = only(pool(3, IDLE), tied);
    expect(advice.stranded).toEqual([{ pod: 'app/db-0', reason: 'volume app/db is tied to this node' }]);
    expect([advice.survivesNodeLoss, offered(advice)[0]]).toEqual([true, 'cax21']);
  });

  test('a Pending pod counts for the first pool that could take it, unless no type would', () => {
    const status = {
      ...UNSCHEDULABLE,
      conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }],
    };
    const members = [...pool(3), member('c0', { pool: 'control', role: 'control-plane' })];
    const verdicts = (memory: string) =>
      adviceFor(members, { pods: [pod('big-0', undefined, { spec: requesting({ memory }), status })] }).map(
        (each) => offered(each)[0],
      );
    expect([verdicts('10Gi'), verdicts('900Gi')]).toEqual([
      ['cax31', 'keep'],
      ['keep', 'keep'],
    ]);
  });

  test('a cordon of the moment does not make a pool too small', () => {
    const members = [member('w0'), member('w1', { node: { spec: { unschedulable: true } } })];
    const advice = only(members, { pods: [needing('web-0', 'w0', '1Gi')] });
    expect([advice.verdict, advice.survivesNodeLoss, advice.notes[0]]).toEqual([
      'right',
      true,
      expect.stringContaining('w1 is cordoned'),
    ]);
  });

  test('reservations that are larger than ours count, and are not lowered', () => {
    const reserving = { node: { status: { allocatable: sizeOf('cax11', 2000) } } };
    expect(only(pool(3, { ...reserving, memory: 1.8 }))).toMatchObject({ verdict: 'too-small', kubelet: undefined });
  });
});

describe('several pools', () => {
  const singles = (facts: MemberFacts) => ['a', 'b'].map((name) => member(name, { ...IDLE, ...facts, pool: name }));

  test('pools of one node do not shrink so far that they cannot take each other', () => {
    const byUse = adviceFor(singles({ memory: 2.5, memoryAgo: () => 2.5 }));
    expect(byUse.map((advice) => offered(advice)[0])).toEqual(['cax21', 'cax21']);
    const byRequests = adviceFor(singles({}), { pods: ['a', 'b'].map((name) => needing(`web-${name}`, name, '2Gi')) });
    expect(byRequests.map((advice) => offered(advice)[0])).toEqual(['cax21', 'cax21']);
  });

  test('a pool gets the same advice when it is asked about alone', () => {
    const members = ['a', 'b'].flatMap((name) =>
      pool(2, { ...IDLE, pool: name, memory: 2.9, memoryAgo: () => 2.9 }, name),
    );
    expect(['a', 'b'].map((name) => offered(only(members, { wanted: [name] }))[0])).toEqual(['cax11', 'cax21']);
  });

  test.each(['control-plane', 'worker'] as const)(
    "a pool's own tainted nodes are no room for its pods, also as %ss",
    (role) => {
      const tainted = { role, node: { spec: { taints: [{ key: 'only', effect: 'NoSchedule' }] } } };
      const members = [
        ...pool(2, { ...IDLE, memory: 5, memoryAgo: () => 5 }),
        ...pool(3, { ...IDLE, ...tainted }, 'c'),
      ];
      expect(only(members, { pods: ['w0', 'w1'].map((name) => needing(`web-${name}`, name, '1Gi')) }).verdict).toBe(
        'right',
      );
    },
  );

  test('nodes in no pool get shared kubelet settings only if those suit them all', () => {
    const section = (role: MemberFacts['role']) =>
      recommendationFor([member('a', { pool: 'a' }), member('b', { pool: 'b', role })]).kubelet;
    expect([section('worker')?.kubeReserved?.memory, section('control-plane')]).toEqual(['250Mi', undefined]);
  });

  test("a pool counts on another's spare room only if its pods can go there", () => {
    const beside = (taints: object[]) =>
      only([...pool(2, { memory: 2.5 }), member('big', { type: 'cax31', pool: 'big', node: { spec: { taints } } })], {
        pods: [needing('web-0', 'w0', '100Mi')],
      }).verdict;
    expect([beside([]), beside([{ key: 'db', effect: 'NoSchedule' }])]).toEqual(['right', 'too-small']);
  });
});

describe('prices and stock', () => {
  test('an old price ranks a pool by what it really costs, and a dearer downsize is shown as dearer', () => {
    const types = ['cpx32', 'cpx42'].map((name) => hetznerType(name));
    const advice = only(pool(2, { ...IDLE, type: 'cpx42', server: { ...OLD, primary_disk_size: 160 } }), { types });
    expect([advice.verdict, offered(advice)]).toEqual(['too-large', ['keep', 'cpx32']]);
    expect(advice.options[1]).toMatchObject({ likelyChange: { net: 20 }, listChange: { net: -68 } });
  });

  test('one option is always in stock, if any is', () => {
    const types = ON_SALE.map(({ name }) => hetznerType(name, { available: !name.startsWith('cx') }));
    const advice = only(pool(3, { type: 'cx23', memory: 3 }), { types });
    expect(advice.options.map(({ type, inStock }) => [type, inStock])).toEqual([
      ['cx33', false],
      ['cx43', false],
      ['cpx32', true],
    ]);
  });

  test('a retired type gets a successor, with no way back and no claim about its old price', () => {
    const { options } = only(pool(3, { type: 'cx22', server: OLD }));
    expect(options).toMatchObject([
      { kind: 'keep', monthlyCost: undefined },
      { kind: 'successor', type: 'cx23', wayBack: 'no', likelyChange: undefined },
    ]);
  });

  test('a type that is about to be withdrawn is not offered', () => {
    const types = withStock('cax21', { deprecation: { unavailable_after: '2999-01-01T00:00:00Z' } });
    expect(offered(only(pool(3, { memory: 3 }), { types }))[0]).toBe('cax31');
  });
});
