import { configWriters } from '../../../inspector/kube-hetzner.js';
import { checkHardware, describeMeasurement } from '../../../model/guest/growth.js';
import { type HetznerServer, isBusy } from '../../../model/hetzner/objects.js';
import { isReady, nameOf } from '../../../model/kube/objects.js';
import { describePrecautions } from '../../../model/kube/precautions.js';
import { describeMarker, finishingCommand, type Marker } from '../../../model/stored/marker.js';
import { SPARE_ANNOTATION, spareOn } from '../../../model/stored/spare.js';
import { Failure } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import { markerIn, missingNodes } from '../../fleet/machines.js';
import { type Mismatch, mismatchesOf, wasLastSeenAs } from '../../fleet/mismatches.js';
import type { AskedMachine } from './machines.js';
import type { Answers } from './sources.js';

/** A way in which the sources disagree. The kinds are public: users' scripts match on them. */
export interface Drift {
  readonly node: string;
  readonly kind:
    | Mismatch['kind']
    | 'half-finished'
    | 'resized-outside'
    | 'config-stale'
    | 'resize-pending'
    | 'type-ignored'
    | 'writer-pending'
    | 'guest-differs'
    | 'server-busy'
    | 'server-missing'
    | 'not-ready'
    | 'not-joined'
    | 'not-created'
    | 'not-configured'
    | 'maintenance-held'
    | 'precaution-left';
  readonly message: string;
  readonly remedy: string;
}

type Found = readonly [kind: Drift['kind'], message: string, remedy: string];

const APPLY = 'Run "k3s-rescale apply"';
const REPAIRS: Readonly<Record<Mismatch['kind'], string>> = {
  'server-off': `${APPLY}: it powers the server on and verifies the node.`,
  'storage-lags': `${APPLY}: it grows the filesystem and restarts k3s under a cordon, with no power cycle.`,
  'capacity-lags': `${APPLY}: it restarts k3s under a cordon, with no power cycle.`,
  'state-lags': `${APPLY}: it refreshes the state.`,
  'label-lags': `${APPLY}: it corrects the label.`,
};

/** `declared` has the addresses of cluster.yaml's nodes. Only sources that answered are compared. */
export function findDrift(machines: readonly AskedMachine[], sources: Answers, declared: ReadonlySet<string>): Drift[] {
  const plan = sources.config.value?.plan;
  const writers = plan ? configWriters(plan).filter(({ action }) => action !== 'no-op') : [];
  const unwritten = new Set(writers.map(({ serverId }) => serverId));
  const lost = new Set(missingNodes(machines, declared, sources.kubernetes.value?.history ?? new Map()));
  const drift = machines.flatMap((machine) => {
    const found = driftOf(machine, sources, declared, lost.has(machine));
    if (found.length === 0 && machine.server && unwritten.has(machine.server.id)) {
      const remedy = 'Run "k3s-rescale kubelet apply". A plain Terraform apply restarts k3s on all such nodes at once.';
      found.push(['writer-pending', "kube-hetzner has yet to write this node's k3s configuration", remedy]);
    }
    return found.map(([kind, message, remedy]) => ({ node: machine.name, kind, message, remedy }));
  });
  const existing = new Set(machines.map(({ configured }) => configured));
  const missing = sources.state.value && sources.config.value?.servers.filter((server) => !existing.has(server));
  for (const { name } of missing ?? []) {
    const message = 'it is in the configuration and not in the state';
    drift.push({
      node: name,
      kind: 'not-created',
      message,
      remedy: 'Create it with "k3s-rescale scale", which waits until it has joined.',
    });
  }
  return [...drift, ...leftovers(machines, sources)];
}

/** A run that was killed between two nodes leaves no marker, but its holds and precautions are still on the cluster. */
function leftovers(machines: readonly AskedMachine[], { kubernetes }: Answers): Drift[] {
  const { held = [], precautions, lockHolder } = kubernetes.value ?? {};
  if (machines.some((machine) => unfinishedRun(machine, undefined))) return [];
  const found = (node: string | undefined, kind: Drift['kind'], fact: string, cure: string): Drift[] => {
    const command = `"k3s-rescale apply": it ${cure}, even if it has nothing else to do.`;
    const remedy = lockHolder ? `${lockHolder} may still be running. If not, run ${command}` : `Run ${command}`;
    return node === undefined ? [] : [{ node, kind, message: `${fact}, and no node is marked`, remedy }];
  };
  const hold = `kured or the upgrade controller is held off (on ${listed(held)})`;
  const [first] = precautions ? [...precautions.excluded, ...precautions.steered, ...precautions.surged] : [];
  const added = `a run has left ${(precautions && describePrecautions(precautions)) ?? ''}`;
  return [
    ...found(held[0], 'maintenance-held', hold, 'releases the hold'),
    ...found(first && nameOf(first), 'precaution-left', added, 'takes that back'),
  ];
}

/** Whether the configuration is behind the server, and should take the server's type. */
export function isAdoptable({ kind }: Drift): boolean {
  return kind === 'resized-outside' || kind === 'config-stale';
}

function driftOf(machine: AskedMachine, sources: Answers, declared: ReadonlySet<string>, isLost: boolean): Found[] {
  const { kind, server, node, inState, configured } = machine;
  if (kind === 'not-in-state') return [];
  if (inState && sources.hetzner.value && !server) {
    const where = declared.has(inState.address) ? ' (bootstrapNode in cluster.yaml)' : '';
    const remedy =
      'If it was deleted on purpose, take it out of the configuration; otherwise your usual deploy recreates it. ' +
      `If it is the control plane that started etcd, first have its replacement join the others${where}, or it starts a second, empty cluster.`;
    return [['server-missing', `the state has server ${inState.id}, and the Hetzner project does not`, remedy]];
  }
  if (kind === 'not-a-node') {
    if (isLost && server?.status === 'off') {
      return [
        [
          'not-joined',
          'the server is off, and is not a node of the cluster',
          "Start it in Hetzner's console: its k3s registers the Node again.",
        ],
      ];
    }
    const remedy = 'See "journalctl -u k3s -u k3s-agent" on it.';
    return isLost ? [['not-joined', 'the server is not a node of the cluster', remedy]] : [];
  }
  const run = unfinishedRun(machine, sources.kubernetes.value?.lockHolder);
  if (run) return [run];
  const found = server ? [...typeDrift(machine, server, sources, declared), ...serverDrift(machine, server)] : [];
  if (inState && sources.config.value && !configured) {
    const remedy =
      'Put it back, or run "k3s-rescale scale --accept delete-server". A plain deploy deletes it with no drain.';
    found.push(['not-configured', 'it is in the state and no longer in the configuration', remedy]);
  }
  if (server && spareOn(node)) {
    const remedy = `Run "k3s-rescale replace POOL --to ${server.server_type.name} --accept delete-server" again. To keep it instead: kubectl annotate node ${String(machine.nodeName)} ${SPARE_ANNOTATION}-`;
    found.push(['half-finished', 'it is the spare of a "replace" that did not finish', remedy]);
  }
  if (node && !isReady(node) && (server?.status ?? 'running') === 'running') {
    found.push(['not-ready', 'the Node is not Ready', 'See "journalctl -u k3s -u k3s-agent" on it.']);
  }
  return found;
}

/** Any other drift on such a node is caused by that run, and is not reported separately. */
function unfinishedRun(machine: AskedMachine, lockHolder: string | undefined): Found | undefined {
  const { name, node, server } = machine;
  let marker: Marker | undefined;
  try {
    marker = markerIn(machine);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return ['half-finished', 'it has a marker that this version cannot read', error.message.replace(/^.*\n/, '')];
  }
  if (!marker) return undefined;
  const finish = `"k3s-rescale ${finishingCommand(marker, name)}" to finish it, or "k3s-rescale abort ${name}".`;
  const remedy = lockHolder ? `${lockHolder} may still be running. If not, run ${finish}` : `Run ${finish}`;
  const facts = [
    describeMarker(marker),
    server && `the server is ${server.status}`,
    !node && 'its Node has been deleted',
  ];
  return ['half-finished', facts.filter(Boolean).join('; '), remedy];
}

function typeDrift(
  machine: AskedMachine,
  server: HetznerServer,
  sources: Answers,
  declared: ReadonlySet<string>,
): Found[] {
  const live = server.server_type.name;
  const { type = live, address = '' } = machine.configured ?? {};
  if (type === live) return [];
  const adopt = declared.has(address) ? 'run "k3s-rescale status --adopt"' : 'make the edit below';
  const keep = `To keep ${live}, ${adopt}, then "k3s-rescale apply".`;
  const last = sources.kubernetes.value?.history.get(server.id);
  if (last?.from === type && last.to === live) {
    const message = `it was resized from ${type} to ${live} at ${last.at}, and the configuration says ${type}`;
    return [['config-stale', message, `If this checkout is stale, update it. ${keep}`]];
  }
  if (wasLastSeenAs({ ...machine, server }, type)) {
    const message = `it was resized from ${type} to ${live} outside Terraform, and a plain Terraform apply would cut its power to undo that`;
    return [['resized-outside', message, keep]];
  }
  const message = `the configuration says ${type} and the server is ${live}`;
  return [['resize-pending', message, `${APPLY}. A plain Terraform apply would cut the power without a drain.`]];
}

function serverDrift(machine: AskedMachine, server: HetznerServer): Found[] {
  if (isBusy(server))
    return [
      ['server-busy', `Hetzner is still working on it (${server.status})`, 'Check again when that has finished.'],
    ];
  const guest = machine.guest?.value;
  const found = mismatchesOf({ ...machine, server }, guest).map(({ kind, message }): Found => [
    kind,
    message,
    REPAIRS[kind],
  ]);
  const hardware = { cores: server.server_type.cores, memoryGb: server.server_type.memory };
  const wrong = guest && checkHardware(guest, hardware).find(({ ok }) => !ok);
  if (wrong) {
    const remedy = 'Check that SSH leads to this server, and that no kernel option limits cores or memory.';
    found.push(['guest-differs', describeMeasurement(wrong), remedy]);
  }
  return found;
}
