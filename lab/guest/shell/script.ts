import { Exit } from './process.js';

/** A command line, rewritten so that bash can run it safely. */
export interface Script {
  readonly text: string;
  /** Each simple command in turn: whether it reads from the one before. */
  readonly piped: readonly boolean[];
}

type Position = 'command' | 'after-pipe' | 'between-words' | 'in-word';

/** The first of the descriptors over which bash reports, one for each simple command. */
export const FIRST_DESCRIPTOR = 3;
const MAX_COMMANDS = 200;

const VARIABLE = String.raw`\$(?:[A-Za-z_]\w*|\{[A-Za-z_]\w*\}|\?)`;
const SEPARATOR = /^(?:&&|\|\|?(?!&)|;|\n)/;
const REDIRECTION = /^(?:[12]?>&[12](?![^\s;|&])|(?:&>>?|[12]?>>?|<)(?![<>&|(]))/;
const RESERVED = /^(?:if|then|for|while|until|case|select|function|coproc|do|\{|\[\[|!)(?=\s|$)/;
/** The parts of a word that can be passed to bash unchanged. None of them can start a program or open a file. */
const PLAIN = new RegExp(
  `^(?:${[
    String.raw`'[^']*'`,
    String.raw`\$'(?:[^'\\]|\\[^c])*'`,
    String.raw`"(?:[^"\\$\x60]|\\[^]|${VARIABLE}|\$(?=[" /.,:)|]))*"`,
    String.raw`\\[^]`,
    VARIABLE,
    String.raw`\$(?=[ /]|$)`,
    String.raw`~(?=[ /]|$)`,
    String.raw`[^ \t\n'"\\$\x60;&|<>()~*?]`,
  ].join('|')})`,
);

/**
 * Leaves quoting, variables, pipes and lists to bash, and takes from it all that could reach the host: every simple
 * command becomes a call of the function `run`, and redirections and wildcards become arguments that carry `mark`.
 * Whatever else a shell can do is refused here, before any of the line has run.
 */
export function toScript(line: string, mark: string): Script {
  const piped: boolean[] = [];
  let text = '';
  let rest = line;
  let position = 'command' as Position;
  const take = (pattern: RegExp): string | undefined => {
    const found = pattern.exec(rest)?.[0];
    rest = rest.slice(found?.length ?? 0);
    return found;
  };

  if (line.includes('\0')) refuse('\0');
  while (rest) {
    if (take(/^\\\n/) ?? (position === 'in-word' ? undefined : take(/^#[^\n]*/))) continue;
    if (take(/^[ \t]+/)) {
      text += ' ';
      if (position === 'in-word') position = 'between-words';
      continue;
    }
    const separator = take(SEPARATOR);
    if (separator) {
      text += `${separator} `;
      position = separator === '|' || position === 'after-pipe' ? 'after-pipe' : 'command';
      continue;
    }
    if (position === 'command' || position === 'after-pipe') {
      if (RESERVED.test(rest) || piped.length === MAX_COMMANDS) refuse(rest);
      const descriptor = FIRST_DESCRIPTOR + piped.length;
      piped.push(position === 'after-pipe');
      text += `run <&${descriptor} >&${descriptor} `;
      position = 'between-words';
    }
    const redirection = position === 'in-word' && /^\d/.test(rest) ? undefined : take(REDIRECTION);
    if (redirection) {
      text += ` '${mark}${redirection}' `;
      position = 'between-words';
      continue;
    }
    const wildcard = take(/^[*?]/);
    text += wildcard ? `'${mark}${wildcard}'` : (take(PLAIN) ?? (take(/^~/) ? "'~'" : refuse(rest)));
    position = 'in-word';
  }
  return { text, piped };
}

function refuse(rest: string): never {
  const quote = /^\$?(')|^(")(?:[^"\\]|\\[^])*$/.exec(rest);
  const problem = quote
    ? `unexpected EOF while looking for matching \`${quote[1] ?? quote[2] ?? ''}'`
    : `the lab's shell has no syntax like ${JSON.stringify(rest.slice(0, 24))}`;
  throw new Exit(`bash: -c: line 1: ${problem}`, 2);
}
