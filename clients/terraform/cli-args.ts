// Terraform reads further arguments from TF_CLI_ARGS and TF_CLI_ARGS_<subcommand>. The operator wrote those for their own
// runs: beside a saved plan, or for `show`, most would fail, and a `-refresh-only` would hide every pending resize.
import { UsageError } from '../../model/util/errors.js';

export type Subcommand = 'init' | 'plan' | 'show' | 'apply' | 'import' | 'state pull';

const WORD = /(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])+/gs;
const QUOTED = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)/gs;
/** Of the flags that we keep, those whose value may be the next word. */
const TAKES_VALUE = /^--?(var|var-file|lock-timeout|parallelism|backup)$/;

export function variableFor(subcommand: Subcommand): string {
  return `TF_CLI_ARGS_${subcommand.replace(' ', '_')}`;
}

export interface Variables {
  readonly varFiles?: readonly string[];
  readonly vars?: Readonly<Record<string, string>>;
}

/**
 * The `-var` and `-var-file` flags of the operator's own deploy, and then ours, which win. A plain `apply` plans with those of
 * TF_CLI_ARGS_apply. Giving all of them to both of our runs makes sure that the plan fails wherever the apply would.
 */
export function variableFlags({ varFiles = [], vars = {} }: Variables, env = process.env): string[] {
  const inherited = ['TF_CLI_ARGS_plan', 'TF_CLI_ARGS_apply', 'TF_CLI_ARGS'].flatMap((name) => wordsOf(env, name));
  return [
    ...variablesAmong(inherited),
    ...varFiles.map((file) => `-var-file=${file}`),
    ...Object.entries(vars).map(([name, value]) => `-var=${name}=${value}`),
  ];
}

/** The operator's other flags that we keep: those that change how a subcommand works, but not what it does. */
export function inheritedFlags(subcommand: Subcommand, env: NodeJS.ProcessEnv): string[] {
  const own = wordsOf(env, variableFor(subcommand));
  const ofAll = wordsOf(env, 'TF_CLI_ARGS');
  if (subcommand === 'init') return own;
  if (subcommand === 'apply') return flagsAmong([...own, ...ofAll], ['lock', 'lock-timeout', 'parallelism', 'backup']);
  if (subcommand !== 'plan') return variablesAmong(own);
  // A plan's lock is how we detect a running apply, so it is turned off only where applies take none.
  const lock = flagsAmong([...wordsOf(env, 'TF_CLI_ARGS_apply'), ...ofAll], ['lock']);
  return [...lock, ...flagsAmong([...own, ...ofAll], ['lock-timeout', 'parallelism'])];
}

/** Each as one word: `-var=NAME=VALUE` or `-var-file=FILE`. */
export function variablesAmong(words: readonly string[]): string[] {
  return flagsAmong(words, ['var', 'var-file']);
}

/** The files, and the names with their values, that such flags give. */
export function splitVariables(flags: readonly string[]): { varFiles: string[]; vars: [string, string][] } {
  return {
    varFiles: flags.flatMap((flag) => /^-var-file=(.*)/s.exec(flag)?.[1] ?? []),
    vars: flags.flatMap((flag): [string, string][] => {
      const [, name, value = ''] = /^-var=([^=]*)=?(.*)/s.exec(flag) ?? [];
      return name === undefined ? [] : [[name, value]];
    }),
  };
}

function flagsAmong(words: readonly string[], names: readonly string[]): string[] {
  const flags: string[] = [];
  for (let index = 0; index < words.length; index++) {
    const word = words[index] ?? '';
    const flag = (TAKES_VALUE.test(word) ? `${word}=${words[++index] ?? ''}` : word).replace(/^--/, '-');
    if (names.some((name) => flag === `-${name}` || flag.startsWith(`-${name}=`))) flags.push(flag);
  }
  return flags;
}

function wordsOf(env: NodeJS.ProcessEnv, name: string): string[] {
  const text = env[name] ?? '';
  if (text.replace(WORD, '').trim() !== '') {
    throw new UsageError(`${name} has a quote that is not closed. Correct it, then run this again.`);
  }
  const unquoted = (_: string, single?: string, double?: string, escaped?: string): string =>
    single ?? double?.replace(/\\(.)/gs, '$1') ?? escaped ?? '';
  return [...text.matchAll(WORD)].map(([word]) => word.replace(QUOTED, unquoted));
}
