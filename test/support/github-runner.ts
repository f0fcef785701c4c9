// Just enough of GitHub's runner for our own workflows and action. Their shell steps really run. Other people's actions
// are passed over, and `npm ci` is left to the caller.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { scratchDirectory } from './command.js';

export type Values = Record<string, string>;

export interface Step {
  name?: string;
  id?: string;
  run?: string;
  shell?: string;
  uses?: string;
  if?: string;
  with?: Values;
  env?: Values;
  'timeout-minutes'?: number;
}

export interface Job {
  cwd: string;
  env?: Values;
  /** What each `${{ expression }}` stands for. One that is missing here fails the test. */
  context?: Values;
  /** Its reason is `cancelled` for the run's cancel button, or `failure` for a step's time-out. */
  signal?: AbortSignal;
  /** Called with the whole log so far, in which each step begins with `## NAME`. */
  onLog?: (log: string) => void;
}

type Status = 'success' | 'failure' | 'cancelled';

/** From ProcessInvoker.cs in actions/runner. Each goes to the step's own process, and never to its children. */
const SIGNALS = { SIGINT: 0, SIGTERM: 7500, SIGKILL: 10_000 } as const;

export const readYaml = (file: string) => parse(readFileSync(file, 'utf8'));

export class Runner {
  private status: Status = 'success';
  private code: number | null = 0;
  private log = '';
  private readonly outputs: Values = {};
  private readonly temp = scratchDirectory();
  private readonly trackingId = randomUUID();

  constructor(private readonly job: Job) {}

  /** `code` is that of the last step that failed, and `outputs` are those of all steps. */
  async run(steps: Step[]) {
    const summary = join(this.temp, 'summary');
    writeFileSync(summary, '');
    const env = { RUNNER_TEMP: this.temp, RUNNER_TRACKING_ID: this.trackingId, GITHUB_STEP_SUMMARY: summary };
    try {
      await this.runSteps(steps, { ...this.job.env, ...env }, { ...this.job.context });
    } finally {
      this.killLeftovers();
    }
    const { status, code, log, outputs } = this;
    return { status, code, log, outputs, summary: readFileSync(summary, 'utf8') };
  }

  private async runSteps(steps: Step[], jobEnv: Values, context: Values, isDue = this.isDue): Promise<void> {
    for (const step of steps) {
      if (!isDue(step)) continue;
      const env = { ...jobEnv, ...expand(step.env, context) };
      const outputs = step.uses ? await this.runAction(step, env, context) : await this.runScript(step, env);
      for (const [name, value] of Object.entries(outputs)) context[`steps.${step.id}.outputs.${name}`] = value;
    }
  }

  private readonly isDue = ({ if: condition }: Step): boolean => {
    if (condition === '${{ !cancelled() }}') return this.status !== 'cancelled';
    if (condition === '${{ cancelled() || failure() }}') return this.status !== 'success';
    if (condition === undefined) return this.status === 'success';
    throw new Error(`This runner does not know the condition ${condition}.`);
  };

  private async runAction(step: Step, env: Values, context: Values): Promise<Values> {
    if (!step.uses!.startsWith('./')) return {};
    const path = join(this.job.cwd, step.uses!);
    const action = readYaml(join(path, 'action.yml'));
    const unknown = Object.keys(step.with ?? {}).filter((name) => !(name in action.inputs));
    if (unknown.length > 0) throw new Error(`The action has no input ${unknown}.`);
    const inputs = { ...mapValues<{ default?: string }>(action.inputs, (input) => input.default ?? ''), ...step.with };
    const inside = { ...context, ...prefixed('inputs', expand(inputs, context)) };
    await this.runSteps(action.runs.steps, { ...env, GITHUB_ACTION_PATH: path }, inside, () => true);
    return expand(
      mapValues<{ value: string }>(action.outputs, ({ value }) => value),
      inside,
    );
  }

  private async runScript({ name, run = '', shell }: Step, env: Values): Promise<Values> {
    if (run.startsWith('npm ci')) return {};
    if (run.includes('${{')) throw new Error(`Text is spliced into this script:\n${run}`);
    // A file, because with -c bash would exec the last command by itself.
    const [script, output] = [join(this.temp, `${randomUUID()}.sh`), join(this.temp, randomUUID())];
    writeFileSync(script, run);
    writeFileSync(output, '');
    const flags = shell === 'bash' ? ['--noprofile', '--norc', '-eo', 'pipefail'] : ['-e'];
    const { cwd, signal } = this.job;
    this.print(`## ${name}\n`);
    const child = spawn('bash', [...flags, script], {
      cwd,
      env: { ...process.env, ...env, GITHUB_OUTPUT: output },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', this.print);

    let timers: NodeJS.Timeout[] = [];
    const interrupt = () => {
      this.status = signal!.reason;
      timers = Object.entries(SIGNALS).map(([each, ms]) => setTimeout(() => child.kill(each as NodeJS.Signals), ms));
    };
    signal?.addEventListener('abort', interrupt);
    const closed = once(child, 'close');
    const [code] = await once(child, 'exit');
    // A child that has outlived the shell may hold its pipes.
    await Promise.race([closed, new Promise((resolve) => timers.push(setTimeout(resolve, 5000)))]);
    signal?.removeEventListener('abort', interrupt);
    timers.forEach(clearTimeout);

    if (code !== 0) this.code = code;
    if (code !== 0 && this.status === 'success') this.status = 'failure';
    const pairs = [...readFileSync(output, 'utf8').matchAll(/^(\w+)(?:=(.*)|<<(\w+)\n([^]*?)\n?^\3)$/gm)];
    const outputs = Object.fromEntries(pairs.map(([, key, line, , lines]) => [key, line ?? lines]));
    Object.assign(this.outputs, outputs);
    return outputs;
  }

  private readonly print = (text: string): void => {
    this.log += text;
    this.job.onLog?.(this.log);
  };

  /** As GitHub does when a job ends, it knows the job's processes by a variable that they have inherited. */
  private killLeftovers(): void {
    const pids = process.platform === 'linux' ? readdirSync('/proc').filter((name) => /^\d+$/.test(name)) : [];
    for (const pid of pids) {
      try {
        const environment = readFileSync(`/proc/${pid}/environ`, 'utf8');
        if (environment.includes(`RUNNER_TRACKING_ID=${this.trackingId}`)) process.kill(Number(pid), 'SIGKILL');
      } catch {
        // It has ended, or is somebody else's.
      }
    }
  }
}

export function expand(values: Values = {}, context: Values): Values {
  return mapValues(values, (value) =>
    value.replace(
      /\$\{\{ (.*?)(?: \|\| '(.*?)')? \}\}/g,
      (_, name, fallback = '') => lookUp(name, context) || fallback,
    ),
  );
}

export function prefixed(prefix: string, values: Values): Values {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [`${prefix}.${name}`, value]));
}

function lookUp(name: string, context: Values): string {
  if (context[name] === undefined && !name.startsWith('steps.'))
    throw new Error(`The test gives no value for ${name}.`);
  return context[name] ?? '';
}

function mapValues<T = string>(values: Record<string, T>, map: (value: T) => string): Values {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, map(value)]));
}
