import type { z } from 'zod';

/** The value in a JSON text, or `undefined` if there is no text, it is not JSON, or it has another form. */
export function parseJson<Value>(text: string | undefined, schema: z.ZodType<Value>): Value | undefined {
  try {
    return schema.parse(JSON.parse(text ?? ''));
  } catch {
    return undefined;
  }
}
