import fc from 'fast-check';
import { expect, test } from 'vitest';
import { kubeletSettings } from '../../../lab/guest/kubelet/kubelet.js';
import { advise, adviseForKubeHetzner } from '../../../model/kubelet/advice.js';
import { allocatableFor, figuresIn } from '../../../model/kubelet/allocatable.js';
import { argumentsFrom, renderArguments } from '../../../model/kubelet/arguments.js';
import { differences } from '../../../model/kubelet/comparison.js';
import { judgeList, judgeStart, WOULD_NOT_START } from '../../../model/kubelet/judge.js';
import { argumentsIn, BARE_K3S, resolveValues } from '../../../model/kubelet/layers.js';
import { entriesIn, SETTING_NAMES, valuesOf } from '../../../model/kubelet/values.js';
import { messages, verdicts } from '../../support/kube-objects.js';
import { REFERENCE_ARGUMENTS } from '../../support/kubelet.js';
import { argumentLists, FATAL, ODD } from './cases.js';

const CAX21 = { cpu: '4', memory: '7916084Ki', 'ephemeral-storage': '78425224Ki' };
const listOf = (texts: string[]) => argumentsFrom('list', texts);
const resolved = (texts: string[], foundation = BARE_K3S) => resolveValues(listOf(texts), foundation);
const fatalIn = (texts: string[]) =>
  [...judgeList(listOf(texts)), ...judgeStart(listOf(texts), resolved(texts), figuresIn(CAX21))].filter(
    ({ rule }) => rule === WOULD_NOT_START,
  );

test.each([
  [[], ['2', '24681184Ki', '38911999970']],
  [REFERENCE_ARGUMENTS, ['1700m', '23861984Ki', '30421548995']],
  [['eviction-hard=memory.available<5%,nodefs.available<10%'], ['2', '24009855777', '36863999939']],
  [
    ['kube-reserved=cpu=50m,memory=300Mi,ephemeral-storage=2Gi', 'eviction-hard='],
    ['1950m', '24373984Ki', '37902848Ki'],
  ],
])('allocatable with %j is what a kubelet was measured to report', (texts, [cpu, memory, storage]) => {
  const capacity = { cpu: '2', memory: '24681184Ki', 'ephemeral-storage': '40000000Ki' };
  expect(allocatableFor(capacity, resolved(texts))).toEqual(
    figuresIn({ cpu: cpu!, memory: memory!, 'ephemeral-storage': storage! }),
  );
});

test('huge pages come off memory', () => {
  const memory = (more: object) => allocatableFor({ ...CAX21, ...more }, resolved([])).memory;
  expect(memory({}) - memory({ 'hugepages-2Mi': '1Gi' })).toBe(2 ** 30);
});

test.each(FATAL)('%j would stop a kubelet', (texts) => expect(fatalIn(texts)).not.toEqual([]));

test.each([[REFERENCE_ARGUMENTS], ...ODD.map((texts) => [texts])])('%j would not stop a kubelet', (texts) => {
  expect(fatalIn(texts)).toEqual([]);
});

test("our rules and the lab's kubelet agree, before k3s 1.32 and after", () => {
  const capacity = { cores: 4, memoryKiB: 7_916_084, storageBytes: 78_425_224 * 1024 };
  const options = { evictionHard: { 'pid.available': '5%' }, systemReserved: { cpu: '1' } };
  const dropIns = [{ name: '50-own.conf', text: JSON.stringify(options) }];
  const property = fc.property(argumentLists, fc.boolean(), fc.constantFrom('=', '+=', '-='), (plain, isOld, sign) => {
    const args = plain.map((text, index) => (index === 1 ? text.replace('=', sign) : text));
    const foundation = { defaultsAreFlags: isOld, kubeletFiles: [{ path: 'own', options }] };
    const standIn = () => kubeletSettings({ version: isOld ? 'v1.31.6' : 'v1.34.3', args, dropIns, capacity });
    const expected = { values: resolved(args, foundation), owned: SETTING_NAMES };
    if (judgeStart(listOf(args), expected.values, figuresIn(CAX21)).length > 0) return void expect(standIn).toThrow();
    const live = valuesOf(entriesIn({ evictionMaxPodGracePeriod: 0, ...standIn() }, 'lab'));
    expect(differences(expected, live)).toEqual([]);
  });
  fc.assert(property, { seed: 6, numRuns: 1000 });
});

test('a later list replaces, a + adds, and the command line comes last', () => {
  const files = [
    { path: 'a', options: { 'kubelet-arg': ['v=1'] } },
    { path: 'b', options: { 'kubelet-arg': 'v=2' } },
    { path: 'c', options: { 'kubelet-arg+': ['v=3'] } },
  ];
  const found = argumentsIn(files, { 'kubelet-arg': ['v=4'] }).map(({ text, source }) => `${source} ${text}`);
  expect(found).toEqual(['b v=2', 'c v=3', "the unit's command line v=4"]);
});

test("a flag empties its map of what the kubelet's files gave", () => {
  const options = { kubeReserved: { cpu: '1', memory: '1Gi' }, evictionHard: { 'memory.available': '1Gi' } };
  const values = resolved(['kube-reserved=ephemeral-storage=3Gi'], {
    ...BARE_K3S,
    kubeletFiles: [{ path: 'f', options }],
  });
  expect(renderArguments(values).slice(0, 2)).toEqual([
    'kube-reserved=ephemeral-storage=3Gi',
    'eviction-hard=imagefs.available<5%,nodefs.available<5%,memory.available<1Gi',
  ]);
});

test('a reservation must give cpu, memory and ephemeral-storage, in one argument or in several', () => {
  expect(messages(judgeList(listOf(['kube-reserved=ephemeral-storage=2Gi'])))).toEqual([
    expect.stringContaining('list: kube-reserved lacks cpu and memory'),
  ]);
  expect(judgeList(listOf(['kube-reserved=cpu=1,memory=1Gi', '--kube-reserved=ephemeral-storage=2Gi']))).toEqual([]);
});

test('a flag that a node already runs with is taken to exist', () => {
  expect(judgeList(listOf(['from-a-later-release=1']), ['from-a-later-release'])).toEqual([]);
});

test('what the reference settings lose is named', () => {
  const after = resolved(REFERENCE_ARGUMENTS);
  expect(messages([...advise(resolved([]), after), ...adviseForKubeHetzner(after)])).toEqual([
    "evictionHard.imagefs.available is 5% now (k3s's default), and would be dropped.",
    "evictionMinimumReclaim.imagefs.available is 10% now (k3s's default), and would be dropped.",
    expect.stringContaining('no grace period while eviction-max-pod-grace-period is 0'),
    expect.stringContaining('from 1500Mi to 300Mi'),
  ]);
});

test('settings that can never act are named', () => {
  const values = resolved([
    'eviction-hard=memory.available<10%',
    'eviction-soft=memory.available<500Mi',
    'eviction-soft-grace-period=memory.available=1m,pid.available=1m',
    'eviction-max-pod-grace-period=30',
  ]);
  expect(verdicts(advise(values, values, figuresIn(CAX21)))).toEqual(Array(2).fill('warning pointless-setting'));
});
