import { expect, test } from 'vitest';
import { configzSchema } from '../../../model/kube/objects.js';
import { argumentsFrom } from '../../../model/kubelet/arguments.js';
import { compare } from '../../../model/kubelet/comparison.js';
import { fitConcerns } from '../../../model/kubelet/fit.js';
import { loadOf } from '../../../model/kubelet/load.js';
import { BARE_K3S, valuesIn } from '../../../model/kubelet/layers.js';
import { keyChanges, outlookOf, restartChanges } from '../../../model/kubelet/outlook.js';
import { warningEventSchema } from '../../../model/kube/warning-event.js';
import { newSymptoms, symptomsIn } from '../../../model/kubelet/symptoms.js';
import { messages, node, pod, requesting } from '../../support/kube-objects.js';

const GI = 2 ** 30;
const RESERVE = 'kube-reserved=cpu=500m,memory=1Gi,ephemeral-storage=1Gi';
const DEFAULTS = {
  evictionHard: { 'imagefs.available': '5%', 'nodefs.available': '5%' },
  evictionMinimumReclaim: { 'imagefs.available': '10%', 'nodefs.available': '10%' },
  evictionPressureTransitionPeriod: '5m0s',
};
const configz = (more: object = {}) => configzSchema.parse({ kubeletconfig: { ...DEFAULTS, ...more } });

/** For a node with 2 cores, 4Gi and 40Gi, whose kubelet runs with k3s's defaults. */
function outlook(ours: string[], theirs: string[] = [], live = {}) {
  const [args, argsNow] = [argumentsFrom('ours', ours), argumentsFrom('theirs', theirs)];
  const change = { foundation: BARE_K3S, argsNow, argsAfter: [...argsNow, ...args], wanted: valuesIn(args), owned: [] };
  return outlookOf(change, node('a'), configz(live));
}

const load = (requests: Record<string, string>, workingSetBytes = GI, availableBytes = 30 * GI) =>
  loadOf([pod('web-1', 'a', { spec: requesting(requests) })], {
    node: { nodeName: 'a', memory: { workingSetBytes }, fs: { availableBytes } },
    pods: [],
  });
const risks = (...given: Parameters<typeof fitConcerns>) => fitConcerns(...given).map(({ rule, risk }) => [rule, risk]);

test('each key has its value now and after, and its source', () => {
  expect(keyChanges(outlook(['eviction-hard=nodefs.available<10%'])).slice(0, 2)).toEqual([
    { key: 'evictionHard.nodefs.available', now: '5%', after: '10%', sourceNow: "k3s's default", sourceAfter: 'ours' },
    { key: 'evictionHard.imagefs.available', now: '5%', after: null, sourceNow: "k3s's default", sourceAfter: null },
  ]);
});

test('from 1.32, an entry without a value is refused where it would swallow the next one', () => {
  const refusals = (...given: Parameters<typeof outlook>) =>
    outlook(...given).concerns.filter(({ severity }) => severity === 'refusal');
  expect(refusals([RESERVE], ['--rotate-certificates'])).toMatchObject([
    {
      message: expect.stringMatching(/^theirs: "--rotate-certificates" has no "=".*"kube-reserved=cpu=500m/),
      remedy: 'Write it as --rotate-certificates=true.',
    },
  ]);
  // What it swallows today is none of ours, and is not in force.
  expect(refusals([RESERVE], ['rotate-certificates', 'system-reserved=memory=1GB'])).toEqual([]);
  expect(refusals([RESERVE], ['config', '/etc/kubelet.conf'])).toEqual([]);

  const argsAfter = argumentsFrom('theirs', ['rotate-certificates', RESERVE]);
  const older = { foundation: { ...BARE_K3S, defaultsAreFlags: true }, argsNow: [], argsAfter, owned: [] };
  const { concerns } = outlookOf({ ...older, wanted: valuesIn(argsAfter) }, node('a'), configz());
  expect(concerns.filter(({ severity }) => severity === 'refusal')).toEqual([]);
});

test("somebody's edit that no restart has met yet is named, and refused if it would stop the kubelet", () => {
  expect(messages([...outlook([RESERVE], ['system-reserved=memory=1GB']).concerns])).toEqual([
    'theirs: system-reserved memory "1GB" is not a Kubernetes quantity. Write it like 300Mi.',
    'theirs sets systemReserved.memory to 1GB, which the kubelet does not use yet. A restart applies that too.',
  ]);
});

test('a kubelet that pins cores is warned of, or refused if it would ignore the reservation', () => {
  const rules = (live: object) => outlook([RESERVE], [], live).concerns.map(({ rule }) => rule);
  expect(rules({ cpuManagerPolicy: 'static' })).toEqual(['static-policy']);
  expect(rules({ cpuManagerPolicy: 'static', reservedSystemCPUs: '0' })).toEqual(['overridden']);
});

test('pods must still fit, by their requests and by what the node uses', () => {
  const reserving = outlook([RESERVE]);
  expect(risks(reserving, load({ cpu: '1500m', memory: '3Gi' }, 3 * GI))).toEqual([]);
  expect(risks(reserving, load({ cpu: '1501m', memory: '3073Mi' }, 3 * GI + 1))).toEqual([
    ['pods-do-not-fit', undefined],
    ['pods-do-not-fit', 'tight-memory'],
    ['node-too-small', 'tight-memory'],
  ]);
  expect(risks(reserving, loadOf([], undefined))).toEqual([['node-too-small', 'tight-memory']]);
  expect(risks(outlook(['eviction-max-pod-grace-period=60']), load({ memory: '5Gi' }, 4 * GI, GI))).toEqual([]);
});

test('a new threshold that is already crossed is refused', () => {
  const soft = outlook(['eviction-soft=nodefs.available<15%', 'eviction-soft-grace-period=nodefs.available=2m']);
  expect(risks(soft, load({}, GI, 5 * GI))).toEqual([['evicts-at-once', 'low-disk']]);
  expect(risks(soft, load({}, GI, 7 * GI))).toEqual([]);
});

test('values are compared by meaning, and allocatable with them', () => {
  const expected = { values: valuesIn(argumentsFrom('ours', [RESERVE])), owned: ['kubeReserved' as const] };
  const live = configz({
    evictionHard: {},
    kubeReserved: { cpu: '0.5', memory: '1024Mi', 'ephemeral-storage': '1Gi', pid: '9' },
  });
  const stale = node('a', { status: { allocatable: { cpu: '2', memory: '3Gi', 'ephemeral-storage': '39Gi' } } });
  expect(compare(expected, stale, live).differences).toEqual([
    { key: 'kubeReserved.pid', expected: null, live: '9' },
    { key: 'allocatable.cpu', expected: '1500m', live: '2000m' },
  ]);
});

test('a symptom keeps its id from look to look, and a second kill has another', () => {
  const killed = (finishedAt: string) => ({ terminated: { reason: 'OOMKilled', finishedAt } });
  const ids = (status: object) =>
    symptomsIn({
      nodes: [],
      events: [],
      pods: [pod('db-1', 'a', { status: { containerStatuses: [{ name: 'pg', ...status }] } })],
    }).map(({ id }) => id);
  expect(ids({ state: killed('1') })).toHaveLength(1);
  expect(ids({ lastState: killed('1') })).toEqual(ids({ state: killed('1') }));
  expect(ids({ lastState: killed('2') })).not.toEqual(ids({ state: killed('1') }));
});

test('pressure that began again is new, and says that a restart may be why', () => {
  const seen = (name: string, lastTransitionTime: string) =>
    symptomsIn({
      nodes: [node(name, { status: { conditions: [{ type: 'DiskPressure', status: 'True', lastTransitionTime }] } })],
      pods: [],
      events: [],
    });
  const before = new Set(seen('a', 'Monday').map(({ id }) => id));
  expect(newSymptoms(seen('a', 'Monday'), before)).toEqual([]);
  expect(newSymptoms(seen('b', 'Friday'), before)).toMatchObject([{ message: 'b has DiskPressure since Friday' }]);
  expect(newSymptoms(seen('a', 'Friday'), before)).toMatchObject([
    { message: expect.stringMatching(/^a has DiskPressure since Friday\. .* may never have gone away\.$/) },
  ]);
});

test('a setting that is gone from the files, and still in force, takes a restart', () => {
  const settled = { inForce: true };
  const live = { evictionMaxPodGracePeriod: 0 };
  expect(restartChanges({ ...outlook([], [], live), ...settled })).toBe(false);
  expect(restartChanges({ ...outlook([], [], { evictionMaxPodGracePeriod: 60 }), ...settled })).toBe(true);
});

test('evictions, pressure and unschedulable pods are each named once', () => {
  const event = (reason: string, name: string, uid: string) =>
    warningEventSchema.parse({
      metadata: { name: 'e' },
      reason,
      message: 'why',
      involvedObject: { namespace: 'app', name, uid },
    });
  const pending = { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'full' }] };
  const symptoms = symptomsIn({
    nodes: [node('a', { conditions: { DiskPressure: 'True', MemoryPressure: 'False' } })],
    pods: [
      pod('web-1', 'a', { metadata: { uid: '1' }, status: { phase: 'Failed', reason: 'Evicted' } }),
      pod('web-2', undefined, { status: pending }),
    ],
    events: [
      event('Evicted', 'web-1', '1'),
      event('OutOfmemory', 'gone', '2'),
      event('SystemOOM', 'a', ''),
      event('BackOff', 'x', '3'),
    ],
  });
  expect(symptoms.map(({ kind, message }) => `${kind}: ${message}`)).toEqual([
    'eviction: app/web-1 on a was ended by the kubelet (Evicted)',
    'eviction: app/gone was ended by the kubelet (OutOfmemory): why',
    'oom-kill: a: why',
    'unschedulable: app/web-2 cannot be scheduled: full',
    'pressure: a has DiskPressure',
  ]);
});
