import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ParsedLog, parseRunLog } from '../../model/run/log.js';
import { decodeText } from '../../model/util/decode.js';
import { messageOf, UsageError } from '../../model/util/errors.js';
import { didYouMean } from '../../model/util/suggest.js';

/** Inside the project, private to the user and ignored by git. */
const RUNS_DIRECTORY = join('.k3s-rescale', 'runs');
const EXTENSION = '.jsonl';
const RECENT_RUNS = 50;

/** One run's record. Each entry is on disk before the run goes on, so a kill loses nothing but the end. */
export class RunLog {
  /** Sorts by time. */
  readonly id: string;
  private readonly file: string;
  private state: 'new' | 'open' | 'broken' = 'new';

  /** A log that cannot be written is reported to `onProblem` once, and never fails the run. */
  constructor(
    private readonly project: string,
    command: string,
    private readonly onProblem: (message: string) => void,
  ) {
    const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
    this.id = `${time}-${command.replaceAll(' ', '-')}-${randomBytes(2).toString('hex')}`;
    this.file = runFile(project, this.id);
  }

  get isKept(): boolean {
    return this.state === 'open';
  }

  append(line: string): void {
    if (this.state === 'broken') return;
    try {
      if (this.state === 'new') {
        const directory = join(this.project, RUNS_DIRECTORY);
        mkdirSync(directory, { recursive: true, mode: 0o700 });
        writeFileSync(join(directory, '.gitignore'), '*\n');
      }
      appendFileSync(this.file, `${line}\n`, { mode: 0o600 });
      this.state = 'open';
    } catch (error) {
      this.state = 'broken';
      this.onProblem(`The run log cannot be written: ${messageOf(error)}. The run goes on without it.`);
    }
  }
}

/** The ids of a project's runs, oldest first. */
export function listRuns(project: string): string[] {
  const directory = join(project, RUNS_DIRECTORY);
  const names = existsSync(directory) ? attempt(directory, () => readdirSync(directory)) : [];
  const written = (name: string): number => statSync(join(directory, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const second = (name: string): string => name.split('-')[0] ?? '';
  return names
    .filter((name) => name.endsWith(EXTENSION))
    .sort((a, b) => second(a).localeCompare(second(b)) || written(a) - written(b))
    .map((name) => name.slice(0, -EXTENSION.length));
}

/** The file that `run` names: a path, or any part of one run's id. Without it, the latest run's. */
export function findRun(project: string, run?: string): string {
  if (run !== undefined && (run.includes('/') || (run.includes('.') && existsSync(run)))) return run;
  const ids = listRuns(project);
  const directory = join(project, RUNS_DIRECTORY);
  if (ids.length === 0) {
    throw new UsageError(`No run is recorded in ${directory}. Name the project with --dir, or give a log's path.`);
  }
  const [id, ...more] = run === undefined ? ids.slice(-1) : ids.filter((each) => (each + EXTENSION).includes(run));
  if (id !== undefined && more.length === 0) return runFile(project, id);
  const problem = id
    ? `"${String(run)}" matches ${more.length + 1} runs.`
    : `There is no run "${String(run)}".${didYouMean(run ?? '', ids)}`;
  throw new UsageError(`${problem} List them with: k3s-rescale report --list`);
}

export function runFile(project: string, id: string): string {
  return join(project, RUNS_DIRECTORY, id + EXTENSION);
}

export function readRunLog(file: string): string {
  return decodeText(attempt(file, () => readFileSync(file))).text;
}

export function readRecentRuns(project: string): ParsedLog[] {
  const files = unlessUnreadable(() => listRuns(project).slice(-RECENT_RUNS)).map((id) => runFile(project, id));
  return files.flatMap((file) => unlessUnreadable(() => [parseRunLog(readRunLog(file), file)]));
}

function unlessUnreadable<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch (error) {
    if (error instanceof UsageError) return [];
    throw error;
  }
}

function attempt<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UsageError(`Cannot read ${path}: ${messageOf(error)}.`);
  }
}
