// What check, apply and verify make of one node, whose files are held in memory.
import { expect, test, vi } from 'vitest';
import { type K3sSetup, readK3sSetup } from '../../../../clients/guest/k3s-setup.js';
import { dropInPath, guardedFiles } from '../../../../clients/guest/kubelet-files.js';
import type { RemoteHost } from '../../../../clients/ssh/remote-host.js';
import { Unreachable } from '../../../../model/util/errors.js';
import { configzSchema } from '../../../../model/kube/objects.js';
import { compare } from '../../../../model/kubelet/comparison.js';
import { settingsSchema } from '../../../../model/settings/settings.js';
import { assess, type Assessment } from '../../../../runbooks/procedures/kubelet/assess.js';
import { runWriter } from '../../../../runbooks/procedures/kubelet/config-writer.js';
import type { Intent } from '../../../../runbooks/procedures/kubelet/intent.js';
import { dropCopy, restart } from '../../../../runbooks/procedures/kubelet/steps.js';
import { targetOf } from '../../../../runbooks/procedures/kubelet/verify-target.js';
import { node } from '../../../support/kube-objects.js';

vi.mock('../../../../clients/guest/k3s-setup.js');

const CONFIG = '/etc/rancher/k3s/config.yaml';
const SIZE = { cpu: '2', memory: '4Gi', 'ephemeral-storage': '40Gi', pods: '110' };

/** The operator's list has none of our settings, so `wanted` is empty. */
function throughModule(action: string): Intent {
  const shared = [{ name: 'k3s_global_kubelet_args', args: ['max-pods=200'] }];
  const lists = { shared, pool: { name: 'pool', args: [] }, poolIsKnown: true, poolWins: false, isVersion3: false };
  return { wanted: new Map(), module: { lists, writer: { address: 'writer', action } as never } };
}

function aNode(live: object = {}, argumentsByFile: (dropIn: string) => Record<string, string[]> = () => ({})) {
  const disk = new Map([[CONFIG, 'old']]);
  const run = async ([program, ...args]: readonly string[], options?: { input?: string }) => {
    const [from, to] = [args.at(-2)!, args.at(-1)!];
    if (program === 'tee') disk.set(to, options!.input!);
    if (program === 'cp' || program === 'mv') disk.set(to, disk.get(from)!);
    if (program === 'mv') disk.delete(from);
    if (program === 'rm') for (const path of args) disk.delete(path);
    const fails = ['test', 'cat', 'ls'].includes(program!) && !disk.has(to);
    return { code: Number(fails), stdout: disk.get(to) ?? '', stderr: '' };
  };
  const host = { name: 'a', run } as unknown as RemoteHost;
  const files = Object.entries(argumentsByFile(dropInPath({ configFile: CONFIG } as K3sSetup))).map(([path, args]) => ({
    path,
    options: { 'kubelet-arg+': args },
  }));
  const setup = { configFile: CONFIG, dataDir: '/data', config: {}, flags: {}, files } as unknown as K3sSetup;
  vi.mocked(readK3sSetup).mockResolvedValue(setup);
  const kube = node('a', { status: { capacity: SIZE, allocatable: SIZE } });
  const target = { name: 'a', nodeName: 'a', role: 'worker', node: kube, server: { server_type: { memory: 4 } } };
  const configz = configzSchema.parse({ kubeletconfig: live });
  const session = {
    settings: settingsSchema.parse({}),
    kubectl: { configz: async () => configz, statsSummary: async () => undefined },
  };
  const survey = { guests: { answered: new Map([['a', { host, setup }]]) } };
  return {
    disk,
    guarded: () => guardedFiles(host, setup),
    check: (intent: Intent) =>
      assess(session as never, survey as never, target as never, intent, []) as Promise<Assessment>,
    async verify(intent: Intent, useSsh = true) {
      const { expected, undone, unread } = await targetOf(target as never, intent, useSsh ? host : undefined);
      return { differences: [...compare(expected, kube, configz).differences, ...undone], unread };
    },
  };
}

const turnOf = (assessment: Assessment) => ({ assessment, k3s: { upFor: async () => 1 } }) as never;

test('a node that was rolled back has work, though the state says that its writer has run, until a turn succeeds', async () => {
  const { check, verify, disk, guarded } = aNode();
  const written = throughModule('no-op');
  const { work, file } = await check(written);
  expect(work).toBe('none');

  await file.guard();
  await file.write('new');
  for (const each of await guarded()) await each.restore().then(() => each.release());
  const again = await check(written);
  expect([disk.get(CONFIG), again.work, runWriter.when!(turnOf(again))]).toEqual(['old', 'restart', true]);
  expect((await verify(written)).differences).toMatchObject([{ key: 'config.yaml', live: 'rolled back' }]);

  await dropCopy.check(turnOf(again));
  expect([(await check(written)).work, [...disk.keys()]]).toEqual(['none', [CONFIG]]);
  expect((await verify(written)).differences).toEqual([]);
});

test('k3s is restarted after a writer whose change configz cannot show, also if a killed run ran it', async () => {
  const { check } = aNode();
  const first = await check(throughModule('replace'));
  await first.file.guard();
  const resumed = await check(throughModule('no-op'));
  expect([first, resumed].map((each) => [each.work, each.outlook.inForce, restart.when!(turnOf(each))])).toEqual([
    ['restart', true, true],
    ['resume', true, true],
  ]);
});

test('verify fails while a writer is pending, with or without SSH', async () => {
  for (const useSsh of [true, false]) {
    const { differences } = await aNode().verify(throughModule('replace'), useSsh);
    expect(differences).toEqual([{ key: 'config.yaml', live: 'out of date', expected: 'written by writer' }]);
  }
});

const GRACE = { live: { evictionMaxPodGracePeriod: 60 }, args: ['eviction-max-pod-grace-period=60'] };
const NOTHING: Intent = { wanted: new Map() };

test("check and verify agree that a removed key must go, and that somebody else's may stay", async () => {
  const ours = aNode(GRACE.live, (dropIn) => ({ [dropIn]: GRACE.args }));
  expect((await ours.check(NOTHING)).work).toBe('restart');
  expect((await ours.verify(NOTHING)).differences).toEqual([
    { key: 'evictionMaxPodGracePeriod', expected: '0', live: '60' },
  ]);

  const theirs = aNode(GRACE.live, () => ({ [CONFIG]: GRACE.args }));
  expect((await theirs.check(NOTHING)).work).toBe('none');
  expect(await theirs.verify(NOTHING)).toEqual({ differences: [], unread: undefined });
});

test('verify goes on without the files, and says why', async () => {
  const { verify } = aNode();
  expect(await verify(NOTHING, false)).toEqual({ differences: [], unread: 'SSH is not used' });
  vi.mocked(readK3sSetup).mockRejectedValue(new Unreachable('no route'));
  expect(await verify(NOTHING)).toEqual({ differences: [], unread: 'no route' });
});
