// What check, apply and verify make of one node, whose files are held in memory.
import { expect, test, vi } from 'vitest';
import { dropInPath } from '../../../../clients/guest/kubelet-files.js';
import type { GuestAccess, K3sControl } from '../../../../clients/guest/port.js';
import { guestOn } from '../../../../clients/guest/ssh-guest.js';
import type { Kubernetes } from '../../../../clients/kubernetes/port.js';
import type { RemoteHost } from '../../../../clients/ssh/remote-host.js';
import type { ConfigWriter } from '../../../../inspector/kube-hetzner.js';
import { configzSchema } from '../../../../model/kube/objects.js';
import { compare } from '../../../../model/kubelet/comparison.js';
import { Unreachable } from '../../../../model/util/errors.js';
import { assess, type Assessment } from '../../../../runbooks/procedures/kubelet/assess.js';
import { writerSteps } from '../../../../runbooks/procedures/kubelet/config-writer.js';
import type { Intent } from '../../../../runbooks/procedures/kubelet/intent.js';
import { findUnproven } from '../../../../runbooks/procedures/kubelet/roll-back.js';
import { SettingsChange } from '../../../../runbooks/procedures/kubelet/steps.js';
import { targetOf } from '../../../../runbooks/procedures/kubelet/verify-target.js';
import { fleetOf, k3sSetup, managed, withGuest } from '../../../support/fleet.js';
import { node } from '../../../support/kube-objects.js';
import { portWith } from '../../../support/ports.js';
import { sessionWith, workIn } from '../../../support/session.js';

const CONFIG = '/etc/rancher/k3s/config.yaml';
const SIZE = { cpu: '2', memory: '4Gi', 'ephemeral-storage': '40Gi', pods: '110' };

/** The operator's list has none of our settings, so `wanted` is empty. */
function throughModule(action: ConfigWriter['action']): Intent {
  const shared = [{ name: 'k3s_global_kubelet_args', args: ['max-pods=200'] }];
  const lists = { shared, pool: { name: 'pool', args: [] }, poolIsKnown: true, poolWins: false, isVersion3: false };
  const writer: ConfigWriter = {
    address: 'writer',
    action,
    file: 'config.yaml',
    role: 'worker',
    serverAddress: 'hcloud_server.a',
    serverId: 1,
  };
  return { wanted: new Map(), module: { lists, writer } };
}

function aNode(live: object = {}, argumentsByFile: (dropIn: string) => Record<string, string[]> = () => ({})) {
  const disk = new Map([[CONFIG, 'old']]);
  const run: RemoteHost['run'] = async ([program, ...args], options) => {
    const [from, to] = [args.at(-2)!, args.at(-1)!];
    if (program === 'tee') disk.set(to, String(options!.input));
    if (program === 'cp' || program === 'mv') disk.set(to, disk.get(from)!);
    if (program === 'mv') disk.delete(from);
    if (program === 'rm') for (const path of args) disk.delete(path);
    const fails = ['test', 'cat', 'ls'].includes(program!) && !disk.has(to);
    return { code: Number(fails), stdout: disk.get(to) ?? '', stderr: '' };
  };
  const files = Object.entries(argumentsByFile(dropInPath(k3sSetup()))).map(([path, args]) => ({
    path,
    options: { 'kubelet-arg+': args },
  }));
  const setup = k3sSetup({ files });
  const readSetup = vi.fn(async () => setup);
  const k3s = portWith<K3sControl>({
    state: async () => ({ active: true, activeState: 'active', subState: 'running', restarts: 0 }),
    invocation: async () => 'first',
  });
  const shell = portWith<RemoteHost>({ name: 'a', route: portWith<RemoteHost['route']>(), run });
  const host: GuestAccess = { ...guestOn(shell), readSetup, k3s: () => k3s };
  const kube = node('a', { status: { capacity: SIZE, allocatable: SIZE } });
  const target = managed('a', { node: kube });
  const configz = configzSchema.parse({ kubeletconfig: live });
  const kubernetes = portWith<Kubernetes>({
    configz: async () => configz,
    statsSummary: () => Promise.reject(new Unreachable('no stats')),
  });
  const { session } = sessionWith({}, { kubernetes, guests: { of: () => host } });
  const fleet = withGuest(fleetOf(target), 'a', setup, host);
  return {
    disk,
    readSetup,
    work: workIn(session, { target, outage: 'restart' }, fleet),
    guarded: async () => (await findUnproven(session, target.server))?.files ?? [],
    async check(intent: Intent): Promise<Assessment> {
      const found = await assess(session, fleet, target, intent, []);
      return 'work' in found ? found : expect.fail(found.concerns[0]?.message);
    },
    async verify(intent: Intent, useSsh = true) {
      const { expected, undone, unread } = await targetOf(target, intent, useSsh ? host : undefined);
      return { differences: [...compare(expected, kube, configz).differences, ...undone], unread };
    },
  };
}

test('a node that was rolled back has work, though the state says that its writer has run, until a turn succeeds', async () => {
  const { check, verify, disk, guarded, work } = aNode();
  const written = throughModule('no-op');
  const { work: needed, file } = await check(written);
  expect(needed).toBe('none');

  await file.guard();
  await file.write('new');
  for (const each of await guarded()) await each.restore().then(() => each.release());
  const again = await check(written);
  expect([disk.get(CONFIG), again.work, writerSteps(work, again).apply.when!()]).toEqual(['old', 'restart', true]);
  expect((await verify(written)).differences).toMatchObject([{ key: 'config.yaml', live: 'rolled back' }]);

  await new SettingsChange(work, again).dropCopy().act!();
  expect([(await check(written)).work, [...disk.keys()]]).toEqual(['none', [CONFIG]]);
  expect((await verify(written)).differences).toEqual([]);
});

test('k3s is restarted after a writer whose change configz cannot show, also if a killed run ran it', async () => {
  const { check, work } = aNode();
  const first = await check(throughModule('replace'));
  await first.file.guard();
  const resumed = await check(throughModule('no-op'));
  expect(
    [first, resumed].map((each) => [each.work, each.outlook.inForce, new SettingsChange(work, each).restart().when!()]),
  ).toEqual([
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
  const { verify, readSetup } = aNode();
  expect(await verify(NOTHING, false)).toEqual({ differences: [], unread: 'SSH is not used' });
  readSetup.mockRejectedValue(new Unreachable('no route'));
  expect(await verify(NOTHING)).toEqual({ differences: [], unread: 'no route' });
});

test("after a writer the kubelet is held to the module's own reservation, which no list of the operator's has", async () => {
  const written = () => ({ [CONFIG]: ['kube-reserved=memory=1024Mi'] });
  const stale = aNode({ kubeReserved: { memory: '512Mi' } }, written);
  expect((await stale.verify(throughModule('no-op'))).differences).toContainEqual({
    key: 'kubeReserved.memory',
    expected: '1024Mi',
    live: '512Mi',
  });

  const step = new SettingsChange(stale.work, await stale.check(throughModule('replace'))).inForce();
  vi.spyOn(stale.work.node, 'requireNode').mockResolvedValue(stale.work.node.seen.node!);
  await expect(step.check()).rejects.toThrow('kubeReserved.memory is 512Mi, and should be 1024Mi');
});
