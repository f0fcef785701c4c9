import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseCluster } from '../../../model/cluster/config.js';
import { asHclList, dropInText, renderArguments } from '../../../model/kubelet/arguments.js';
import { type KubeletSettings, REFERENCE_SETTINGS, sectionText, wantedBy } from '../../../model/kubelet/section.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import { parseYamlText } from '../../../model/yaml/parse.js';
import { clusterYaml } from '../../support/cluster-yaml.js';
import { REFERENCE_ARGUMENTS } from '../../support/kubelet.js';

const read = (text: string) => parseYamlText(text, 'rescale.yaml', settingsSchema).kubelet!;
const section = (...lines: string[]) => read(['kubelet:', ...lines.map((line) => `  ${line}`)].join('\n'));

test('the reference settings become six arguments, added to those that a node has', () => {
  const wanted = wantedBy(read(sectionText(REFERENCE_SETTINGS)));
  expect(parse(dropInText(wanted)!)).toEqual({ 'kubelet-arg+': REFERENCE_ARGUMENTS });
  expect(dropInText(wantedBy({}))).toBeUndefined();
});

test("a pool's setting replaces the cluster's whole, and numbers need no quotes", () => {
  const settings = section(
    'evictionHard: { memory.available: 150Mi, nodefs.available: 10% }',
    'evictionMaxPodGracePeriod: 60',
    'pools:',
    '  db: { evictionHard: { memory.available: 1Gi }, kubeReserved: { ephemeral-storage: 0, memory: 1Gi, cpu: 0.5 } }',
  );
  expect(renderArguments(wantedBy(settings, 'db'))).toEqual([
    'kube-reserved=cpu=0.5,memory=1Gi,ephemeral-storage=0',
    'eviction-hard=memory.available<1Gi',
    'eviction-max-pod-grace-period=60',
  ]);
  expect(wantedBy(settings, 'constructor')).toEqual(wantedBy(settings));
});

test.each([
  [
    'kubeReserved: { cpu: 100m, memory: 300MB, ephemeral-storage: 2Gi }',
    'kubeReserved.memory: "300MB" is not a Kubernetes quantity. Write it like 300Mi.',
  ],
  [
    'kubeReserved: { cpu: 100m, memory: 300, ephemeral-storage: 2Gi }',
    'kubeReserved.memory: "300" has no unit, so it means 300 bytes. Write it like 300Mi.',
  ],
  [
    'kubeReserved: { cpu: 100, memory: 300Mi, ephemeral-storage: 2Gi }',
    'kubeReserved.cpu: "100" means 100 whole cores. Write it like 100m.',
  ],
  [
    'systemReserved: { cpu: 100m, memory: 300Mi }',
    'systemReserved.ephemeral-storage: is missing. A reservation needs cpu, memory and ephemeral-storage; add ephemeral-storage: 2Gi.',
  ],
  [
    'evictionHard: { memory.available: 150m }',
    'evictionHard.memory.available: "150m" means 0.15 bytes. Write it like 300Mi or 10%.',
  ],
  ['evictionHard: { memory.available: }', 'evictionHard.memory.available: must be one value, such as 300Mi or 10%.'],
  ['evictionHard: { memory.free: 1Gi }', 'evictionHard.memory.free: unknown key. Did you mean "memory.available"?'],
  [
    'evictionSoft: { nodefs.available: 15% }',
    'evictionSoft.nodefs.available: has no grace period, so the kubelet would not start. Add evictionSoftGracePeriod: { nodefs.available: 2m }.',
  ],
  [
    'evictionSoftGracePeriod: { nodefs.available: 120 }',
    'evictionSoftGracePeriod.nodefs.available: "120" has no unit. Write it like 2m.',
  ],
  [
    'pools: { db: { evictionSoft: { pid.available: 5% } } }',
    'pools.db.evictionSoft.pid.available: has no grace period',
  ],
  [
    'evictionHard: { nodefs.available: "5%,memory.available<1" }',
    'evictionHard.nodefs.available: "5%,memory.available<1" is not a Kubernetes quantity.',
  ],
])('%s is refused with its key, its line and an example', (line, message) => {
  expect(() => section('evictionMaxPodGracePeriod: 60', line)).toThrow(`rescale.yaml:3: kubelet.${message}`);
});

test("a pool's grace periods must cover the cluster's soft thresholds", () => {
  const pools = { db: { evictionSoftGracePeriod: { 'memory.available': '1m' } } };
  expect(() => read(JSON.stringify({ kubelet: { ...REFERENCE_SETTINGS, pools } }))).toThrow(
    "kubelet.pools.db.evictionSoftGracePeriod: replaces the cluster's, and leaves out a soft threshold.",
  );
});

test('cluster.yaml refuses an override for an unknown pool, and a partial reservation, which is also a type error', () => {
  expect(() => parseCluster(clusterYaml({}, { kubelet: { pools: { 'worker-nbg': {} } } }))).toThrow(
    'kubelet.pools.worker-nbg: is not a pool. Did you mean "worker-nbg1"?',
  );
  // @ts-expect-error -- cpu and memory are missing
  const kubelet: KubeletSettings = { kubeReserved: { 'ephemeral-storage': '2Gi' } };
  expect(() => parseCluster(clusterYaml({}, { kubelet }))).toThrow('has 2 mistakes');
});

test('an argument stays text in HCL', () => {
  expect(asHclList(['node-labels=a="${b}%{c}'])).toBe(
    'k3s_global_kubelet_args = [\n  "node-labels=a=\\"$${b}%%{c}",\n]',
  );
});
