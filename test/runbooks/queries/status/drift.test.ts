import { expect, test } from 'vitest';
import type { JournalEntry } from '../../../../model/stored/journal.js';
import { MARKER_ANNOTATION } from '../../../../model/stored/marker.js';
import { joinMachines } from '../../../../runbooks/fleet/machines.js';
import { findDrift } from '../../../../runbooks/queries/status/drift.js';
import { silencesIn, statusOf, totalsOf } from '../../../../runbooks/queries/status/report.js';
import { type Answers, sourcesIn } from '../../../../runbooks/queries/status/sources.js';
import { describeStatus } from '../../../../scripts/cli/output/status.js';
import { marker } from '../../../support/fleet.js';
import { hetznerServer } from '../../../support/hetzner-objects.js';
import { node } from '../../../support/kube-objects.js';

const LONG_NAME = 'production-worker-nbg1-abc-001';
const ADDRESS = 'hcloud_server.a';
const SOURCES = ['config', 'state', 'hetzner', 'kubernetes'] as const;

interface World {
  /** The type that each source has. `null` where it does not have the server at all. */
  config?: string | null;
  state?: string | null;
  hetzner?: string | null;
  label?: string;
  cpu?: string;
  status?: string;
  ready?: string;
  marker?: string;
  resizedFrom?: string;
  nodeIsDeleted?: boolean;
  inJournal?: boolean;
  held?: string[];
  lockHolder?: string;
}

/** One node, a NAT router and an autoscaled node. All is cax21 unless told otherwise. */
function sourcesOf(world: World = {}): Answers {
  const {
    config = 'cax21',
    state = 'cax21',
    hetzner = 'cax21',
    label = 'cax21',
    cpu = '4',
    status = 'running',
  } = world;
  const router = { address: 'hcloud_server.router', id: 2, name: 'router' };
  const own = { address: ADDRESS, id: 1, name: LONG_NAME };
  const kubeNode = node(LONG_NAME, {
    labels: { 'node.kubernetes.io/instance-type': label },
    conditions: { Ready: world.ready ?? 'True' },
    metadata: { annotations: world.marker ? { [MARKER_ANNOTATION]: world.marker } : {} },
    spec: { providerID: 'hcloud://1', unschedulable: Boolean(world.marker) },
    status: { capacity: { cpu, memory: '7.6Gi' } },
  });
  const lastResize = { version: 1, from: world.resizedFrom!, to: 'cax21', at: '2026-03-01' } as const;
  const entry: JournalEntry = { version: 1, nodeName: LONG_NAME, nodeUid: 'u', role: 'worker', marker: marker() };
  const others = [hetznerServer(2, 'router'), hetznerServer(3, 'scaled'), hetznerServer(4, 'unrelated')];
  return {
    config: { value: { servers: [...(config ? [{ ...own, type: config }] : []), { ...router, type: 'cax11' }] } },
    state: { value: [...(state ? [{ ...own, serverType: state }] : []), { ...router, serverType: 'cax11' }] },
    hetzner: {
      value: {
        pricing: { currency: 'EUR', vatPercent: 19, backupPercent: 20 },
        servers: [...(hetzner ? [hetznerServer(1, LONG_NAME, hetzner, { status })] : []), ...others],
      },
    },
    kubernetes: {
      value: {
        context: 'prod',
        server: 'https://203.0.113.1:6443',
        nodes: [...(world.nodeIsDeleted ? [] : [kubeNode]), node('scaled', { spec: { providerID: 'hcloud://3' } })],
        history: new Map(world.resizedFrom ? [[1, lastResize]] : []),
        journal: { entries: new Map(world.inJournal ? [[1, entry]] : []), soak: undefined },
        lockHolder: world.lockHolder,
        held: world.held ?? [],
      },
    },
  };
}

const joinSources = (sources: Answers) => joinMachines(sourcesIn(sources));
const driftIn = (sources: Answers, declared: string[] = []) =>
  findDrift(joinSources(sources), sources, new Set(declared));

function textOf(sources: Answers): string {
  const machines = joinSources(sources);
  const nodes = machines.map(statusOf);
  return describeStatus({
    ...{ cluster: undefined, guestsAsked: true, lockHolder: undefined, otherChanges: [], lastWords: [] },
    nodes,
    unfinished: [],
    totals: totalsOf(nodes, sources),
    drift: driftIn(sources),
    unreachable: silencesIn(sources, machines),
    adoption: { clusterFile: undefined, hcl: [] },
  });
}

test.each<[string, World, string[]]>([
  ['nothing', {}, []],
  ['a pending resize', { config: 'cax31' }, ['resize-pending']],
  ['a console resize', { config: 'cax11', state: 'cax11' }, ['resized-outside', 'state-lags']],
  [
    'a console resize that a refresh has hidden',
    { config: 'cax11', label: 'cax11' },
    ['resized-outside', 'label-lags'],
  ],
  ['a checkout from before our resize', { config: 'cax11', resizedFrom: 'cax11' }, ['config-stale']],
  ['a server left off', { status: 'off', ready: 'Unknown' }, ['server-off']],
  ['a server in migration', { status: 'migrating' }, ['server-busy']],
  ['a kubelet with the old cores', { cpu: '2' }, ['capacity-lags']],
  ['a Node that is not Ready', { ready: 'False' }, ['not-ready']],
  ['a deleted server', { hetzner: null }, ['server-missing']],
  ['a server yet to be created', { state: null }, ['not-created']],
  ['a server taken out of the configuration', { config: null }, ['not-configured']],
  ['a marker of another version', { marker: '{"version":9}', status: 'off' }, ['half-finished']],
  ['a deleted Node that the journal has', { nodeIsDeleted: true, inJournal: true, status: 'off' }, ['half-finished']],
  [
    'a deleted Node of a server that we once resized',
    { nodeIsDeleted: true, resizedFrom: 'cax11', status: 'off' },
    ['not-joined'],
  ],
  ['a hold that a killed run left', { held: ['kube-system/kured', LONG_NAME] }, ['maintenance-held']],
  ['a hold that belongs to a marked node', { held: [LONG_NAME], marker: JSON.stringify(marker()) }, ['half-finished']],
])('drift: %s', (_, world, kinds) => {
  expect(driftIn(sourcesOf(world)).map(({ kind }) => kind)).toEqual(kinds);
  const lines = textOf(sourcesOf(world)).split('\n');
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
});

test('a run whose Node has been deleted is described from the journal', () => {
  expect(driftIn(sourcesOf({ nodeIsDeleted: true, inJournal: true, status: 'off' }))).toMatchObject([
    {
      node: LONG_NAME,
      message: expect.stringMatching(/^"apply" by ops@laptop .*; the server is off; its Node has been deleted$/),
      remedy: `Run "k3s-rescale apply" to finish it, or "k3s-rescale abort ${LONG_NAME}".`,
    },
  ]);
});

test('a hold names what is held, and the run that may still need it', () => {
  const held = ['kube-system/kured', 'scaled'];
  expect(driftIn(sourcesOf({ held }))).toMatchObject([
    {
      message: expect.stringContaining('kube-system/kured, scaled'),
      remedy: expect.stringMatching(/^Run "k3s-rescale apply"/),
    },
  ]);
  expect(driftIn(sourcesOf({ held, lockHolder: 'ci@runner' }))[0]?.remedy).toMatch(/^ci@runner may still be running/);
});

test('a server that should be a node and is not is drift; a NAT router is not', () => {
  expect(driftIn(sourcesOf(), ['hcloud_server.router'])).toMatchObject([{ node: 'router', kind: 'not-joined' }]);
});

test('an autoscaled node counts towards the totals, a router only towards the cost, and a stranger towards neither', () => {
  const sources = sourcesOf();
  const nodes = joinSources(sources).map(statusOf);
  expect(nodes.map(({ kind }) => kind)).toEqual(['node', 'not-a-node', 'not-in-state']);
  expect(totalsOf(nodes, sources)).toMatchObject({
    nodes: 2,
    hetzner: { cores: 6, memoryGb: 12, diskGb: 120 },
    monthlyCost: { net: 22.47 },
  });
});

test('whichever sources are silent, no drift is invented and agreement is not claimed', () => {
  for (let mask = 1; mask < 2 ** SOURCES.length; mask++) {
    const silent = SOURCES.filter((_, bit) => mask & (1 << bit));
    const sources = { ...sourcesOf(), ...Object.fromEntries(silent.map((name) => [name, { problem: `no ${name}` }])) };
    const text = textOf(sources);
    expect(driftIn(sources), silent.join()).toEqual([]);
    expect(text).toContain('drift cannot be ruled out');
    for (const name of silent) expect(text).toContain(`NO ANSWER [${name}]`);
    if (SOURCES.slice(1).some((name) => !silent.includes(name))) expect(text).toContain(LONG_NAME);
  }
});
