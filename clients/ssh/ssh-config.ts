import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import SSHConfig, { LineType, type Directive, type Line } from 'ssh-config';
import { messageOf, UsageError } from '../../model/util/errors.js';
import { matchesPatterns, wildcard } from './host-patterns.js';
import { expandHome, readSshFile } from './local-files.js';

export interface Setting {
  /** In lower case. */
  readonly keyword: string;
  readonly values: readonly string[];
  readonly file: string;
  /** The `Host` and `Match` lines that it is under: more than one where a block includes a file. */
  readonly conditions: readonly Setting[];
}

const MAX_INCLUDE_DEPTH = 16;

/**
 * An OpenSSH client configuration. The library only splits it into words: its own evaluation knows no `Include`,
 * takes one name for a host where a server has several, and runs the commands of `Match exec`.
 */
export class SshConfig {
  private readonly settings: readonly Setting[];

  /** Without a file, ~/.ssh/config if there is one. */
  constructor(file: string | undefined) {
    if (file !== undefined && !existsSync(file)) {
      throw new UsageError(`The SSH config ${file} does not exist. Correct ssh.configFile, or leave it out.`);
    }
    this.settings = readSettings(file ?? join(homedir(), '.ssh/config'), [], 0);
  }

  /** What holds for a host that goes by all these names, in the file's order: for most keywords the first one counts. */
  settingsFor(names: readonly string[]): Setting[] {
    return this.evaluate(names)
      .filter(({ holds }) => holds === true)
      .map(({ setting }) => setting);
  }

  /** What might hold, but is under a `Match` that only ssh itself can decide. */
  undecidedFor(names: readonly string[]): Setting[] {
    return this.evaluate(names)
      .filter(({ holds }) => holds === undefined)
      .map(({ setting }) => setting);
  }

  /** The name of the first `Host` block whose `HostName` is one of these addresses. */
  aliasOf(addresses: readonly string[]): string | undefined {
    return this.settings
      .filter(({ keyword, values }) => keyword === 'hostname' && addresses.includes(values[0] ?? ''))
      .flatMap(({ conditions }) => conditions.slice(-1).filter(({ keyword }) => keyword === 'host'))
      .flatMap(({ values }) => values)
      .find((pattern) => !/[*?!]/.test(pattern));
  }

  private evaluate(names: readonly string[]): { setting: Setting; holds: boolean | undefined }[] {
    return this.settings.map((setting) => ({
      setting,
      holds: allOf(setting.conditions.map((condition) => conditionHolds(condition, names))),
    }));
  }
}

function allOf(answers: readonly (boolean | undefined)[]): boolean | undefined {
  if (answers.includes(false)) return false;
  return answers.includes(undefined) ? undefined : true;
}

function conditionHolds({ keyword, values }: Setting, names: readonly string[]): boolean | undefined {
  if (keyword === 'host') return matchesPatterns(values, names);
  const words = [...values];
  const answers: (boolean | undefined)[] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const criterion = word.replace(/^!/, '').toLowerCase();
    let answer: boolean | undefined;
    if (criterion === 'all' || criterion === 'final') answer = true;
    else if (criterion === 'canonical') answer = false;
    else {
      const patterns = words.shift()?.split(',') ?? [];
      if (criterion === 'host' || criterion === 'originalhost') answer = matchesPatterns(patterns, names);
    }
    answers.push(answer !== undefined && word.startsWith('!') ? !answer : answer);
  }
  return allOf(answers);
}

function readSettings(file: string, outer: readonly Setting[], depth: number): Setting[] {
  if (depth > MAX_INCLUDE_DEPTH) throw new UsageError(`${file} includes itself. Take that Include line out.`);
  const settings: Setting[] = [];
  let conditions = outer;
  for (const { param, value } of directivesOf(file)) {
    const values = typeof value === 'string' ? [value] : value.map(({ val }) => val);
    const setting = { keyword: param.toLowerCase(), values, file, conditions };
    if (setting.keyword === 'host' || setting.keyword === 'match') conditions = [...outer, setting];
    else if (setting.keyword !== 'include') settings.push(setting);
    else settings.push(...values.flatMap(includedFiles).flatMap((next) => readSettings(next, conditions, depth + 1)));
  }
  return settings;
}

function directivesOf(file: string): Directive[] {
  const flatten = (lines: Iterable<Line>): Directive[] =>
    [...lines].flatMap((line) =>
      line.type === LineType.DIRECTIVE ? [line, ...('config' in line ? flatten(line.config) : [])] : [],
    );
  const text = readSshFile(file) ?? '';
  try {
    return flatten(SSHConfig.parse(text));
  } catch (error) {
    throw new UsageError(`Cannot read the SSH config ${file}: ${messageOf(error)}`);
  }
}

function includedFiles(pattern: string): string[] {
  const isDirectory = (path: string): boolean | undefined => statSync(path, { throwIfNoEntry: false })?.isDirectory();
  let paths = ['/'];
  for (const part of resolve(homedir(), '.ssh', expandHome(pattern)).split('/')) {
    paths = paths.filter(isDirectory).flatMap((directory) => {
      if (!/[*?]/.test(part)) return [join(directory, part)];
      return readdirSync(directory)
        .filter((name) => wildcard(part).test(name) && name.startsWith('.') === part.startsWith('.'))
        .sort()
        .map((name) => join(directory, name));
    });
  }
  return paths.filter((path) => isDirectory(path) === false);
}
