import { type Concern, refusal } from '../consent/concern.js';
import type { Configz, KubeNode, Role } from '../kube/objects.js';
import { advise, managerConcerns } from './advice.js';
import { allocatableFor, differingResources, type Figures, figuresIn } from './allocatable.js';
import { type Argument, parseFlag, swallowedIn } from './arguments.js';
import { differences, type Expected } from './comparison.js';
import type { Load } from './load.js';
import { judgeStart } from './judge.js';
import { POOL_DEFAULT } from './kube-hetzner.js';
import { type Foundation, passedOn, resolveValues } from './layers.js';
import { entriesIn, idOf, isSame, type Setting, SETTING_NAMES, type Values, valuesOf } from './values.js';

/** A node's arguments as they are on its disk, and as they would be. */
export interface Change {
  readonly foundation: Foundation;
  readonly argsNow: readonly Argument[];
  readonly argsAfter: readonly Argument[];
  readonly wanted: Values;
  /** The settings whose keys we manage completely. In the others, only the wanted keys count. */
  readonly owned: readonly Setting[];
}

/** What a change would do to one node. */
export interface Outlook {
  readonly capacity: Figures;
  readonly now: Values;
  readonly after: Values;
  readonly allocatable: { readonly now: Figures; readonly after: Figures };
  /** What `configz` must show for the change to count as made. */
  readonly expected: Expected;
  /** `configz` already shows the expected values, and the Node agrees. */
  readonly inForce: boolean;
  readonly concerns: readonly Concern[];
}

export interface KeyChange {
  readonly key: string;
  /** Null where it is not set. */
  readonly now: string | null;
  readonly after: string | null;
  readonly sourceNow: string | null;
  readonly sourceAfter: string | null;
}

export interface PlannedKubelet {
  readonly node: string;
  readonly role: Role;
  /** `record` writes the file on a node that already runs with its values. `resume` finishes an earlier run's turn. */
  readonly work: 'restart' | 'resume' | 'record' | 'none';
  readonly keys: readonly KeyChange[];
  readonly capacity: Figures;
  readonly allocatable: Outlook['allocatable'];
  readonly load: Load;
}

/** What `kubelet apply` would do, in order, with its refusals and warnings. */
export interface KubeletPlan {
  readonly cluster: { readonly context: string; readonly server: string };
  readonly through: 'drop-in' | 'kube-hetzner';
  readonly nodes: readonly PlannedKubelet[];
  readonly concerns: readonly Concern[];
}

const NOT_ON_DISK = 'the running kubelet only';

export function outlookOf(change: Change, node: KubeNode, configz: Configz): Outlook {
  const { foundation, argsNow, argsAfter, wanted } = change;
  const onDisk = resolveValues(argsNow, foundation);
  const after = resolveValues(argsAfter, foundation);
  const now = valuesOf(
    entriesIn(configz, NOT_ON_DISK).map((live) => {
      const written = onDisk.get(idOf(live));
      return written && isSame(live.setting, live.value, written.value) ? { ...live, source: written.source } : live;
    }),
  );
  const expected = expectedOf(change);
  const capacity = figuresIn(node.status.capacity);
  const allocatable = { now: figuresIn(node.status.allocatable), after: allocatableFor(node.status.capacity, after) };
  const lagging = differingResources(allocatable.now, allocatableFor(node.status.capacity, now));
  const lost = swallowed(change);
  return {
    capacity,
    now,
    after,
    allocatable,
    expected,
    inForce: differences(expected, now).length === 0 && lagging.length === 0,
    concerns: [
      ...judgeStart(passedOn(argsAfter, foundation), after, capacity),
      ...(lost.length > 0 ? lost : overridden(wanted, after)),
      ...managerConcerns(wanted, now, after, configz),
      ...advise(now, after, capacity),
      ...broughtAlong(expected, now, onDisk, after),
    ],
  };
}

/** What `configz` must show for the change to count as made. */
export function expectedOf({ foundation, argsAfter, wanted, owned }: Change): Expected {
  const ours = [...resolveValues(argsAfter, foundation).values()].filter(({ setting }) => owned.includes(setting));
  return { values: valuesOf([...ours, ...wanted.values()]), owned };
}

/** Once a killed run has written the file, a setting that it took out is no longer `owned`, though still in force. */
export function restartChanges({ inForce, now, after }: Outlook): boolean {
  return !inForce || differences({ values: after, owned: SETTING_NAMES }, now).length > 0;
}

export function keyChanges({ now, after }: Pick<Outlook, 'now' | 'after'>): KeyChange[] {
  const entries = [...valuesOf([...after.values(), ...now.values()]).values()];
  return entries
    .sort((a, b) => SETTING_NAMES.indexOf(a.setting) - SETTING_NAMES.indexOf(b.setting))
    .map(idOf)
    .map((key) => ({
      key,
      now: now.get(key)?.value ?? null,
      after: after.get(key)?.value ?? null,
      sourceNow: now.get(key)?.source ?? null,
      sourceAfter: after.get(key)?.source ?? null,
    }));
}

/** An entry that is already lost today, and is not one of the wanted ones, is not caused by this change. */
function swallowed({ foundation, argsNow, argsAfter, wanted }: Change): Concern[] {
  if (foundation.defaultsAreFlags) return [];
  const isWanted = (argument: Argument): boolean =>
    [...wanted.values()].some(({ setting }) => setting === parseFlag(argument).setting);
  const today = swallowedIn(argsNow).map(({ lost }) => lost.text);
  return swallowedIn(argsAfter)
    .filter(({ lost }) => isWanted(lost) || (!today.includes(lost.text) && !lost.text.startsWith('/')))
    .map(({ by, lost }) =>
      refusal(
        'overridden',
        `${by.source}: "${by.text}" has no "=", so k3s would take the next entry, "${lost.text}", as its value and drop it.`,
        `Write it as ${by.text}=true.`,
      ),
    );
}

function overridden(wanted: Values, after: Values): Concern[] {
  const beaten = [...wanted.values()].filter(
    (entry) => !isSame(entry.setting, entry.value, after.get(idOf(entry))?.value),
  );
  return beaten.map((entry) => {
    const winner = after.get(idOf(entry));
    const outcome = winner ? `${winner.value}, from ${winner.source}` : 'unset';
    return refusal(
      'overridden',
      `${idOf(entry)} is to be ${entry.value}, but would be ${outcome}.`,
      winner?.source === POOL_DEFAULT
        ? 'In this release the pool comes last. Set kubelet_args = [] on the pool, and on each node of a nodes map.'
        : 'Take it out of whatever comes later.',
    );
  });
}

/** Somebody has edited a file and not restarted k3s, so our restart would carry out their change too. */
function broughtAlong({ values }: Expected, now: Values, onDisk: Values, after: Values): Concern[] {
  return [...after.values()]
    .filter((entry) => {
      const id = idOf(entry);
      const isWritten = isSame(entry.setting, entry.value, onDisk.get(id)?.value);
      return !values.has(id) && isWritten && !isSame(entry.setting, entry.value, now.get(id)?.value);
    })
    .map((entry) => ({
      rule: 'unapplied-edit',
      severity: 'warning',
      message: `${entry.source} sets ${idOf(entry)} to ${entry.value}, which the kubelet does not use yet. A restart applies that too.`,
    }));
}
