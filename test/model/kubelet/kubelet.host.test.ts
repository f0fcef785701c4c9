// Our prediction and the lab's stand-in, each held to a real kubelet on a real API server.
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { commandLine, K3S_DEFAULTS, kubeletSettings } from '../../../lab/guest/kubelet/kubelet.js';
import { nodeResources } from '../../../lab/kubernetes/kubelet/allocatable.js';
import { configzSchema, nodeSchema } from '../../../model/kube/objects.js';
import { allocatableFor, differingResources, figuresIn } from '../../../model/kubelet/allocatable.js';
import { argumentsFrom, dropInText } from '../../../model/kubelet/arguments.js';
import { differences } from '../../../model/kubelet/comparison.js';
import { FLAG_NAMES } from '../../../model/kubelet/flag-names.js';
import { judgeList, judgeStart, WOULD_NOT_START } from '../../../model/kubelet/judge.js';
import { resolveValues } from '../../../model/kubelet/layers.js';
import { REFERENCE_SETTINGS, wantedBy } from '../../../model/kubelet/section.js';
import { entriesIn, SETTING_NAMES, valuesOf } from '../../../model/kubelet/values.js';
import { MEMORY_KIB, startKubeletRig, STORAGE_KIB } from '../../support/real-kubelet.js';
import { argumentLists, FATAL, ODD } from './cases.js';

const VERSION = 'v1.34.3+k3s1';
const KIND = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' };

test('a real kubelet, our rules and the stand-in agree', async (context) => {
  const { tryKubelet, program } = await startKubeletRig(context);
  let capacity: Record<string, string> = {};

  /** Returns the real kubelet's log if it exited. `own` is a file of the user's, beside k3s's defaults. */
  async function expectAgreement(texts: string[], own: Record<string, unknown> = {}): Promise<string | undefined> {
    const label = JSON.stringify(texts);
    const file = { name: '50-own.conf', text: stringify({ ...KIND, ...own }) };
    const flags = commandLine(VERSION, texts).map(([name, value]) => `--${name}=${value}`);
    const real = await tryKubelet(flags, { [K3S_DEFAULTS.name]: K3S_DEFAULTS.text, [file.name]: file.text });
    const node = real.started ? nodeSchema.parse(real.node) : undefined;
    capacity = node?.status.capacity ?? capacity;

    const args = argumentsFrom('test', texts);
    const values = resolveValues(args, { defaultsAreFlags: false, kubeletFiles: [{ path: file.name, options: own }] });
    const concerns = [...judgeList(args), ...judgeStart(args, values, figuresIn(capacity))];
    const fatal = concerns.filter(({ rule }) => rule === WOULD_NOT_START);
    const size = { cores: Number(capacity.cpu), memoryKiB: MEMORY_KIB, storageBytes: STORAGE_KIB * 1024 };
    const standIn = () => kubeletSettings({ version: VERSION, args: texts, dropIns: [file], capacity: size });
    if (!real.started) {
      expect.soft(fatal, `${label}\n${real.log.slice(-600)}`).not.toEqual([]);
      expect.soft(standIn, label).toThrow();
      return real.log;
    }

    expect.soft(fatal, label).toEqual([]);
    const configz = configzSchema.parse(real.configz);
    const live = valuesOf(entriesIn(configz, 'configz'));
    expect.soft(differences({ values, owned: SETTING_NAMES }, live), label).toEqual([]);
    const allocatable = figuresIn(node!.status.allocatable);
    expect.soft(differingResources(allocatableFor(capacity, values), allocatable), label).toEqual([]);

    const ours = (config: Record<string, unknown>) => SETTING_NAMES.map((name) => config[name]);
    expect.soft(ours(standIn()), label).toEqual(ours((real.configz as { kubeletconfig: never }).kubeletconfig));
    expect.soft(figuresIn(nodeResources(size, standIn()).allocatable), label).toEqual(allocatable);
    return undefined;
  }

  const reference = parse(dropInText(wantedBy(REFERENCE_SETTINGS))!)['kubelet-arg+'];
  expect(await expectAgreement(reference)).toBeUndefined();
  expect(capacity).toMatchObject({ memory: `${MEMORY_KIB}Ki`, 'ephemeral-storage': `${STORAGE_KIB}Ki` });

  const own = { kubeReserved: { cpu: '1', memory: '1Gi' }, evictionHard: { 'memory.available': '200Mi' } };
  expect(await expectAgreement(['kube-reserved=ephemeral-storage=3Gi'], own)).toBeUndefined();
  for (const args of ODD) expect.soft(await expectAgreement(args), args.join(' ')).toBeUndefined();
  for (const [args, says] of FATAL) expect.soft(await expectAgreement(args), args.join(' ')).toContain(says);

  const started = [];
  for (const args of fc.sample(argumentLists, { seed: 6, numRuns: 16 })) started.push(!(await expectAgreement(args)));
  expect(new Set(started)).toEqual(new Set([true, false]));

  const help = execFileSync(program, ['--help'], { encoding: 'utf8' });
  const names = [...help.matchAll(/^ +(?:-\w, )?--([a-z\d-]+)/gm)].map(([, name]) => name);
  expect(names.filter((name) => !FLAG_NAMES.includes(name!))).toEqual(['help', 'version']);
  const unknownToLab = FLAG_NAMES.filter((name) => {
    try {
      kubeletSettings({
        version: VERSION,
        args: [name],
        dropIns: [],
        capacity: { cores: 2, memoryKiB: 1, storageBytes: 1 },
      });
    } catch (error) {
      return /unknown flag/.test(String(error));
    }
  });
  expect(unknownToLab).toEqual([]);
});
