import { z } from 'zod';
import { parseJson } from '../../model/util/json.js';
import type { DaemonSet } from '../../model/kube/daemon-set.js';
import { isReady, type KubeNode, listOf, nameOf } from '../../model/kube/objects.js';
import { type Edit, HOLD, holdAnnotation, valuesBefore } from './hold.js';

const lockSchema = z.looseObject({ nodeID: z.string(), created: z.string().optional(), TTL: z.number().optional() });
const multiLockSchema = z.looseObject({ maxOwners: z.number(), locks: listOf(lockSchema) });

type KuredLock = z.output<typeof lockSchema>;

/** No node can have a slash in its name. A kured that found its own node's name here would uncordon that node. */
const OUR_ID = 'k3s-rescale/hold';

export function isKured(daemonSet: DaemonSet): boolean {
  const { containers } = daemonSet.spec.template.spec;
  return daemonSet.metadata.name === 'kured' || containers.some(({ image }) => /(^|\/)kured([:@]|$)/.test(image));
}

/**
 * Only the lock counts. kured puts its reboot-in-progress annotation on a node before it asks for the lock,
 * so waiting for that to go while we hold the lock would never end.
 */
export function kuredAtWork(kured: DaemonSet, nodes: readonly KubeNode[], now: number): string[] {
  return locksIn(kured.metadata.annotations[lockKey(kured)]).flatMap((lock) => {
    // A lock under any other name, such as "manual", is somebody's way of pausing kured.
    const node = nodes.find((node) => nameOf(node) === lock.nodeID);
    const over = node === undefined || (hasExpired(lock, now) && isReady(node) && !node.spec.unschedulable);
    return over ? [] : [`kured holds its lock to reboot ${lock.nodeID}`];
  });
}

/** Takes every free slot in kured's lock. */
export function holdKured(kured: DaemonSet, now: number): Edit | undefined {
  const key = lockKey(kured);
  const current = kured.metadata.annotations[key];
  const places = Math.max(
    Number(setting(kured, 'concurrency')) || 1,
    parseJson(current, multiLockSchema)?.maxOwners ?? 1,
  );
  const multi = places > 1;
  // A lock in the single-node format does not stop a kured that uses the multi-node format.
  const locks = multi ? (parseJson(current, multiLockSchema)?.locks ?? []) : locksIn(current);
  // Other holders may release their locks at any time, so we need our own. The single-node format has only one slot.
  const lasting = locks.filter((lock) => isOurs(lock) || (!multi && !lock.TTL));
  if (lasting.length >= places) return undefined;

  const ours = Array.from({ length: places }, (_, place) => ({
    nodeID: multi ? `${OUR_ID}-${place + 1}` : OUR_ID,
    metadata: { unschedulable: false },
    created: new Date(now).toISOString(),
    TTL: 0,
  }));
  const value = multi ? { maxOwners: places, locks: [...locks.filter((lock) => !isOurs(lock)), ...ours] } : ours[0];
  const before = locks.some(isOurs) ? (valuesBefore(kured)?.[key] ?? null) : (current ?? null);
  return {
    kind: 'daemonset.apps',
    object: kured,
    annotations: { [key]: JSON.stringify(value), ...holdAnnotation({ [key]: before }) },
  };
}

export function releaseKured(kured: DaemonSet): Edit | undefined {
  const before = valuesBefore(kured);
  if (!before) return undefined;
  const restored = Object.entries(before).map(
    ([key, value]) => [key, withoutOurs(kured.metadata.annotations[key], value)] as const,
  );
  return { kind: 'daemonset.apps', object: kured, annotations: { ...Object.fromEntries(restored), [HOLD]: null } };
}

/** Restores the exact old value. If someone has changed the lock since, only our entries are removed. */
function withoutOurs(current: string | undefined, before: string | null): string | null {
  if (!locksIn(current).some(isOurs)) return current ?? null;
  const multi = parseJson(current, multiLockSchema);
  if (!multi) return before;
  const others = multi.locks.filter((lock) => !isOurs(lock));
  const unchanged = JSON.stringify(others) === JSON.stringify(parseJson(before ?? '', multiLockSchema)?.locks ?? []);
  return unchanged ? before : JSON.stringify({ ...multi, locks: others });
}

function locksIn(text: string | undefined): KuredLock[] {
  const single = parseJson(text, lockSchema);
  return single ? [single] : (parseJson(text, multiLockSchema)?.locks ?? []);
}

function isOurs(lock: KuredLock): boolean {
  return lock.nodeID.startsWith(OUR_ID);
}

/** `TTL` is in nanoseconds, and 0 means for ever. */
function hasExpired({ created = '', TTL }: KuredLock, now: number): boolean {
  return TTL !== undefined && TTL > 0 && Date.parse(created) + TTL / 1e6 < now;
}

function lockKey(kured: DaemonSet): string {
  return setting(kured, 'lock-annotation') ?? 'weave.works/kured-node-lock';
}

/** kured takes each setting as `--name=value`, as `--name value`, or from KURED_NAME. */
function setting(kured: DaemonSet, name: string): string | undefined {
  const { containers } = kured.spec.template.spec;
  const words = containers.flatMap(({ command, args }) => [...command, ...args]).flatMap((word) => word.split('='));
  const position = words.lastIndexOf(`--${name}`);
  if (position >= 0) return words[position + 1];
  const variable = `KURED_${name.toUpperCase().replaceAll('-', '_')}`;
  return containers.flatMap(({ env }) => env).find((entry) => entry.name === variable)?.value;
}
