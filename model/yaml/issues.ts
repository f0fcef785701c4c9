import { type core, ZodEnum, ZodObject, ZodRecord } from 'zod';
import { didYouMean } from '../util/suggest.js';

export type Path = readonly PropertyKey[];

export interface Explained {
  readonly path: Path;
  readonly message: string;
}

const LONGEST_SHOWN = 30;

const KINDS: Readonly<Record<string, string>> = {
  object: 'a map',
  record: 'a map',
  array: 'a list',
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
};

/** One entry for each thing to fix. Zod gathers unknown keys into one issue, and nests those of keys and unions. */
export function explainIssues(issues: readonly core.$ZodIssue[], above: Path = []): Explained[] {
  return issues.flatMap((issue) => {
    const path = [...above, ...issue.path];
    if (issue.code === 'invalid_key') return explainIssues(issue.issues, path);
    if (issue.code === 'unrecognized_keys') {
      const messages = issue.message.split('\n');
      return issue.keys.map((key, index) => ({ path: [...path, key], message: messages[index] ?? issue.message }));
    }
    const meant = issue.code === 'invalid_union' ? issue.errors.filter((branch) => !isOtherKind(branch)) : [];
    return meant.length === 1 ? explainIssues(meant.flat(), path) : [{ path, message: issue.message }];
  });
}

/** Zod's error map, in the terms of someone who edits YAML. A message given in the schema takes precedence. */
export function wordIssue(issue: core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'unrecognized_keys': {
      const allowed = allowedKeys(issue.inst);
      return issue.keys
        .map((key) => `unknown key.${didYouMean(key, allowed)} Allowed: ${allowed.join(', ')}.`)
        .join('\n');
    }
    case 'invalid_value': {
      const allowed = issue.values.map(String);
      if (issue.input === undefined) return `is missing. Allowed: ${allowed.join(', ')}.`;
      const hint = typeof issue.input === 'string' && allowed.length > 1 ? didYouMean(issue.input, allowed) : '';
      return `cannot be ${shown(issue.input)}.${hint} Allowed: ${allowed.join(', ')}.`;
    }
    case 'invalid_type':
      return wrongKind(KINDS[issue.expected] ?? issue.expected, issue.input);
    case 'invalid_union': {
      const kinds = issue.errors.flat().flatMap((branch) => (branch.code === 'invalid_type' ? [branch.expected] : []));
      if (kinds.length === 0 || !issue.errors.every(isOtherKind)) return `cannot be ${shown(issue.input)}.`;
      return wrongKind(kinds.map((kind) => KINDS[kind] ?? kind).join(' or '), issue.input);
    }
    case 'too_small':
      return outOfRange(issue.inclusive === false ? 'more than' : 'at least', issue.minimum, issue.input);
    case 'too_big':
      return outOfRange(issue.inclusive === false ? 'less than' : 'at most', issue.maximum, issue.input);
    default:
      return undefined;
  }
}

function isOtherKind(branch: readonly core.$ZodIssue[]): boolean {
  return branch.every(({ code, path }) => code === 'invalid_type' && path.length === 0);
}

function allowedKeys(schema: unknown): string[] {
  if (schema instanceof ZodObject) return Object.keys(schema.shape);
  return schema instanceof ZodRecord && schema.keyType instanceof ZodEnum ? schema.keyType.options.map(String) : [];
}

function wrongKind(kind: string, input: unknown): string {
  if (input === undefined) return `is missing. It must be ${kind}.`;
  const quotable = kind === KINDS.string && (typeof input === 'number' || typeof input === 'boolean');
  // Text in place of a map or a list is its entries, written wrongly, and those may be secrets.
  if (typeof input === 'string' && input.length <= LONGEST_SHOWN && /map|list/.test(kind))
    return `must be ${kind}, not text.`;
  return `must be ${kind}, not ${shown(input)}.${quotable ? ' Put it in quotes.' : ''}`;
}

function outOfRange(bound: string, limit: number | bigint, input: unknown): string {
  if (typeof input === 'number') return `must be ${bound} ${limit.toString()}, not ${input}.`;
  if (limit === 1 && bound === 'at least') return 'must not be empty.';
  return `must have ${bound} ${limit.toString()} ${typeof input === 'string' ? 'characters' : 'entries'}.`;
}

function shown(input: unknown): string {
  if (input === null) return 'empty';
  if (Array.isArray(input)) return 'a list';
  if (typeof input === 'object') return 'a map';
  // Long text in the wrong place may well be a token.
  if (typeof input === 'string' && input.length > LONGEST_SHOWN) return 'long text';
  return typeof input === 'number' ? String(input) : JSON.stringify(input);
}
