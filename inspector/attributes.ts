import { asObject, isEmpty, isList, isMarked, isObject, type JsonObject } from './json.js';
import type { Change } from './plan.js';

/**
 * The only attributes whose values may be printed. Sensitivity marks are not enough: a computed copy of a secret has
 * none.
 */
type PrintableAttribute = 'name' | 'server_type' | 'status' | 'primary_disk_size';

export const SENSITIVE = '(sensitive)';

/** The attributes that differ, or that are not known until apply. */
export function changedAttributes(change: Change): string[] {
  const { before, after } = change;
  // Nearly every server of a large plan is untouched.
  if (!isMarked(change.unknown) && sameItem(before, after)) return [];
  const changed = new Set(unknownAttributes(change));
  for (const name in before) if (!sameSetting(before[name], after[name])) changed.add(name);
  for (const name in after) if (!(name in before) && !isEmpty(after[name])) changed.add(name);
  return [...changed].sort();
}

export function isUnknown({ unknown }: Change, attribute: string): boolean {
  return unknown === true || isMarked(asObject(unknown)[attribute]);
}

export function isSensitive({ sensitive }: Change, attribute: string): boolean {
  return sensitive.some((marks) => marks === true || isMarked(asObject(marks)[attribute]));
}

/** The one way in which a value gets from a plan into a message. */
export function shown(change: Change, side: 'before' | 'after', attribute: PrintableAttribute): string {
  if (side === 'after' && isUnknown(change, attribute)) return '(known after apply)';
  if (isSensitive(change, attribute)) return SENSITIVE;
  const value = change[side][attribute];
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '(not set)';
}

function unknownAttributes(change: Change): string[] {
  const names = Object.keys(change.unknown === true ? change.before : asObject(change.unknown));
  return names.filter((name) => isUnknown(change, name));
}

/** An unset attribute equals its zero value, as it does for the provider. */
function sameSetting(before: unknown, after: unknown): boolean {
  if (before === after) return true;
  if (isList(before) && isList(after)) {
    return before.length === after.length && before.every((item, position) => sameItem(item, after[position]));
  }
  if (isObject(before) && isObject(after)) return sameMap(before, after);
  return isEmpty(before) && isEmpty(after);
}

/** An object in a list is a block, whose attributes are settings in their turn. */
function sameItem(before: unknown, after: unknown): boolean {
  if (!isObject(before) || !isObject(after)) return sameSetting(before, after);
  for (const name in before) if (!sameSetting(before[name], after[name])) return false;
  for (const name in after) if (!(name in before) && !isEmpty(after[name])) return false;
  return true;
}

/** In a map, such as the labels, a key with an empty value is still a key. */
function sameMap(before: JsonObject, after: JsonObject): boolean {
  const keys = Object.keys(before);
  return (
    keys.length === Object.keys(after).length &&
    keys.every((key) => Object.hasOwn(after, key) && sameSetting(before[key], after[key]))
  );
}
