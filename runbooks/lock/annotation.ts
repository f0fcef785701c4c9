import type { z } from 'zod';

/** The JSON in an annotation, or undefined if there is none or it has another form. */
export function parseAnnotation<Value>(text: string | undefined, schema: z.ZodType<Value>): Value | undefined {
  try {
    return schema.parse(JSON.parse(text ?? ''));
  } catch {
    return undefined;
  }
}
