import { decodeText } from '../model/util/decode.js';
import { UsageError } from '../model/util/errors.js';
import { isObject } from './json.js';
import { BINARY_PLAN, describeOtherJson, describeOtherText, type Outline } from './look-alikes.js';
import { parsePlan } from './parse-plan.js';
import type { Plan } from './plan.js';

/** A plan of 10,000 servers is about a fifth of this. */
export const MAX_PLAN_BYTES = 256 * 2 ** 20;
/** Real plans nest about 20 levels deep. */
export const MAX_PLAN_DEPTH = 200;

/** Reads what `show -json PLANFILE` printed. Anything else is a `UsageError` that says what it is instead. */
export function readPlan(input: Uint8Array | string): Plan {
  checkPlanSize(input.length);
  const bytes = typeof input === 'string' ? Buffer.from(input) : input;
  if (isBinaryPlan(bytes)) throw new UsageError(BINARY_PLAN);
  const { text } = decodeText(bytes);
  const document = parseJson(text);
  const isPlan =
    isObject(document) && 'format_version' in document && (document.planned_values ?? document.resource_changes);
  if (!isPlan) throw new UsageError(describeOtherJson(document));
  return parsePlan(document);
}

/** What `plan -out` writes is a zip archive. */
export function isBinaryPlan(bytes: Uint8Array): boolean {
  return [0x50, 0x4b, 0x03, 0x04].every((byte, position) => bytes[position] === byte);
}

export function checkPlanSize(bytes: number): void {
  if (bytes <= MAX_PLAN_BYTES) return;
  throw new UsageError(`This is over ${MAX_PLAN_BYTES / 2 ** 20} MiB, far more than any plan. Is it the right file?`);
}

function parseJson(text: string): unknown {
  const shape = outline(text);
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the input.
    throw new UsageError(describeOtherText(text, shape));
  }
}

/**
 * Up to the next bracket that matters, or string with an escape. Most brackets of a plan are `{}`, `[]` or `[false]`,
 * which are passed over. Bounded, so that no input can exhaust the pattern's stack.
 */
const BETWEEN_BRACKETS = /[^"{}[\]]*(?:(?:"[^"\\]*"|\{\}|\[\]|\[false\])[^"{}[\]]*){0,1000}/y;

/** Follows the brackets without building anything, so that absurd nesting is refused before it costs memory. */
function outline(text: string): Outline {
  let depth = 0;
  let documents = 0;
  for (let position = 0; position < text.length; position++) {
    BETWEEN_BRACKETS.lastIndex = position;
    BETWEEN_BRACKETS.test(text);
    position = BETWEEN_BRACKETS.lastIndex;
    const character = text[position];
    if (character === '"') {
      position = closingQuote(text, position);
      if (position === -1) return { documents, open: true };
    } else if (character === '{' || character === '[') {
      if (++depth > MAX_PLAN_DEPTH) throw tooDeep(text);
    } else if (character !== undefined && --depth === 0) {
      documents++;
    }
  }
  return { documents, open: depth > 0 };
}

function closingQuote(text: string, opening: number): number {
  for (let position = opening + 1; position < text.length; position++) {
    if (text[position] === '"') return position;
    if (text[position] === '\\') position++;
  }
  return -1;
}

/** Every colour code in a text plan or a log opens a bracket, so only what starts as JSON is called too deep. */
function tooDeep(text: string): UsageError {
  return new UsageError(
    /^\s*(\{|\[\s*["[{])/.test(text) && !text.includes('\u001b[')
      ? `This nests more than ${MAX_PLAN_DEPTH} levels deep, far more than any plan. Is it the right file?`
      : describeOtherText(text, { documents: 0, open: false }),
  );
}
