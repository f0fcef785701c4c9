import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { UsageError } from '../../model/util/errors.js';
import { settingsIn, type Setting } from './config-file.js';
import { matchesPatterns } from './host-patterns.js';

/**
 * The blocks of an OpenSSH client configuration. `ssh -G` says what holds for one name, but not which names there are,
 * and a server has several. This knows only `Host` and the plain kinds of `Match`, and runs nothing.
 */
export class SshConfig {
  readonly file: string;
  readonly settings: readonly Setting[];
  private readonly blocks: readonly Setting[];

  /** Without a file, ~/.ssh/config if there is one. */
  constructor(file: string | undefined) {
    if (file !== undefined && !existsSync(file)) {
      throw new UsageError(`The SSH config ${file} does not exist. Correct ssh.configFile, or leave it out.`);
    }
    this.file = file ?? join(homedir(), '.ssh/config');
    this.settings = settingsIn(this.file);
    this.blocks = [...new Set(this.settings.flatMap(({ conditions }) => conditions))];
  }

  /** What holds for a host that goes by all these names, in the file's order: for most keywords the first one counts. */
  settingsFor(names: readonly string[]): Setting[] {
    return this.whose(true, names);
  }

  /** What might hold, but is under a `Match` that only ssh itself can decide. */
  undecidedFor(names: readonly string[]): Setting[] {
    return this.whose(undefined, names);
  }

  first(keyword: string, names: readonly string[]): Setting | undefined {
    return this.settingsFor(names).find((setting) => setting.keyword === keyword);
  }

  /** Whether a block is about this name, as `Host *` is not. */
  mentions(name: string): boolean {
    const patterns = this.blocks.flatMap(patternsOf).map((pattern) => pattern.replace(/^!/, ''));
    return matchesPatterns(
      patterns.filter((pattern) => pattern !== '*'),
      [name],
    );
  }

  /** Whether a block is for this very name, and not for a pattern. */
  hasBlockFor(name: string): boolean {
    return this.blocks.flatMap(patternsOf).includes(name);
  }

  /** The name as a `Host` line has it, since ssh minds the letter case there. */
  spellingOf(name: string): string {
    const patterns = this.blocks.flatMap(patternsOf);
    return patterns.includes(name)
      ? name
      : (patterns.find((each) => each.toLowerCase() === name.toLowerCase()) ?? name);
  }

  /** The name of the first `Host` block whose `HostName` is one of these addresses. */
  aliasOf(addresses: readonly string[]): string | undefined {
    return this.settings
      .filter(({ keyword, values }) => keyword === 'hostname' && addresses.includes(values[0] ?? ''))
      .flatMap(({ conditions }) => conditions.slice(-1).filter(({ keyword }) => keyword === 'host'))
      .flatMap(({ values }) => values)
      .find((pattern) => !/[*?!]/.test(pattern));
  }

  private whose(answer: true | undefined, names: readonly string[]): Setting[] {
    const answers = new Map(this.blocks.map((block) => [block, blockHolds(block, names)]));
    return this.settings.filter(({ conditions }) => allOf(conditions.map((block) => answers.get(block))) === answer);
  }
}

interface Criterion {
  readonly name: string;
  readonly negated: boolean;
  /** Only for a criterion that is about the host's name. */
  readonly patterns?: readonly string[];
}

function criteriaOf({ keyword, values }: Setting): Criterion[] {
  if (keyword === 'host') return [{ name: keyword, negated: false, patterns: values }];
  const words = values.flatMap((word) => /^(!?\w+)=(.+)$/.exec(word)?.slice(1) ?? word);
  const criteria: Criterion[] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const name = word.replace(/^!/, '').toLowerCase();
    const argument = ['all', 'final', 'canonical'].includes(name) ? undefined : words.shift();
    const patterns = name === 'host' || name === 'originalhost' ? argument?.split(',') : undefined;
    criteria.push({ name, negated: word.startsWith('!'), patterns });
  }
  return criteria;
}

function patternsOf(block: Setting): string[] {
  return criteriaOf(block).flatMap(({ patterns }) => patterns ?? []);
}

function blockHolds(block: Setting, names: readonly string[]): boolean | undefined {
  return allOf(
    criteriaOf(block).map(({ name, negated, patterns }) => {
      if (patterns) return matchesPatterns(patterns, names) !== negated;
      if (name === 'all' || name === 'final') return !negated;
      return name === 'canonical' ? negated : undefined;
    }),
  );
}

function allOf(answers: readonly (boolean | undefined)[]): boolean | undefined {
  if (answers.includes(false)) return false;
  return answers.includes(undefined) ? undefined : true;
}
