export type JsonObject = Readonly<Record<string, unknown>>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isList(value: unknown): value is readonly unknown[] {
  return Array.isArray(value);
}

export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function asString(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** The objects in a list; nothing for anything else. */
export function objectsIn(value: unknown): JsonObject[] {
  return isList(value) ? value.filter(isObject) : [];
}

/** Absent, null or its type's zero value. Providers do not tell these apart. */
export function isEmpty(value: unknown): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length === 0 : !value;
}

/** `after_unknown` and the sensitivity marks mirror a value's shape; only a `true` leaf says anything. */
export function isMarked(marks: unknown): boolean {
  return marks === true || (typeof marks === 'object' && marks !== null && Object.values(marks).some(isMarked));
}
