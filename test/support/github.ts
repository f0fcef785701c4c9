import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { parse } from 'yaml';
import { ROOT, run, scratchDirectory } from './command.js';

type Values = Record<string, string>;

interface Step {
  run?: string;
  uses?: string;
  if?: string;
  with?: Values;
  env?: Values;
}

export interface Comment {
  id: number;
  user: { type: string };
  body: string;
}

export interface Job {
  cwd: string;
  env?: Values;
  /** What each `${{ expression }}` stands for. One that is missing here fails the test. */
  context?: Values;
}

const readYaml = (file: string) => parse(readFileSync(file, 'utf8'));

/**
 * A pull request, and just enough of GitHub's runner for our own workflows and action: their shell steps really run,
 * with a home directory of their own. Other people's actions are passed over, and `npm ci` is left to the caller.
 */
export function standInGitHub(comments: Comment[] = []) {
  const home = scratchDirectory();
  const files = {
    STAND_IN_COMMENTS: join(home, 'comments.json'),
    GITHUB_OUTPUT: join(home, 'output'),
    GITHUB_STEP_SUMMARY: join(home, 'summary'),
  };
  writeFileSync(files.STAND_IN_COMMENTS, JSON.stringify(comments));
  mkdirSync(join(home, 'bin'));
  symlinkSync(join(ROOT, 'test/support/stand-in-gh.js'), join(home, 'bin/gh'));

  async function runJob(steps: Step[], { cwd, env = {}, context }: Job) {
    for (const file of [files.GITHUB_OUTPUT, files.GITHUB_STEP_SUMMARY]) writeFileSync(file, '');
    const PATH = [join(home, 'bin'), env.PATH ?? process.env.PATH].join(delimiter);
    const { code, log } = await runSteps(steps, {
      cwd,
      env: { ...env, ...files, PATH, HOME: home, GITHUB_REPOSITORY: 'example/infra' },
      context: { 'github.token': 'may-write', 'github.event.pull_request.number': '7', ...context },
    });
    const lines = readFileSync(files.GITHUB_OUTPUT, 'utf8').split('\n').filter(Boolean);
    const outputs = Object.fromEntries(lines.map((line) => line.split('=')));
    return { code, log, outputs, summary: readFileSync(files.GITHUB_STEP_SUMMARY, 'utf8') };
  }

  return {
    comments: (): Comment[] => JSON.parse(readFileSync(files.STAND_IN_COMMENTS, 'utf8')),
    runAction: (inputs: Values, job: Partial<Job> = {}) =>
      runJob([{ uses: './', with: inputs }], { cwd: ROOT, ...job }),
    /** `edits` are what a user changes in the workflow's `env` after copying it. */
    runWorkflow(name: string, job: Job, edits: Values = {}) {
      const workflow = readYaml(join(ROOT, 'examples/workflows', name));
      const [{ steps }] = Object.values(workflow.jobs) as [{ steps: Step[] }];
      const env: Values = { ...workflow.env, ...edits };
      return runJob(steps, {
        ...job,
        env: { ...job.env, ...env },
        context: { ...job.context, ...prefixed('env', env) },
      });
    },
  };
}

async function runSteps(steps: Step[], job: Required<Job>): Promise<{ code: number | null; log: string }> {
  const result = { code: 0 as number | null, log: '' };
  for (const step of steps) {
    if (result.code !== 0 && step.if !== '${{ !cancelled() }}') continue;
    const { code, log } = await runStep(step, job);
    result.log += log;
    if (code !== 0) result.code = code;
  }
  return result;
}

async function runStep(step: Step, { cwd, env, context }: Required<Job>) {
  if (step.uses?.startsWith('./')) {
    const path = join(cwd, step.uses);
    const action = readYaml(join(path, 'action.yml'));
    const defaults = Object.entries<{ default?: string }>(action.inputs).map(([name, input]) => [
      name,
      input.default ?? '',
    ]);
    const unknown = Object.keys(step.with ?? {}).filter((name) => !(name in action.inputs));
    if (unknown.length > 0) throw new Error(`The action has no input ${unknown}.`);
    const inputs = prefixed('inputs', expand({ ...Object.fromEntries(defaults), ...step.with }, context));
    return runSteps(action.runs.steps, {
      cwd,
      env: { ...env, GITHUB_ACTION_PATH: path },
      context: { ...context, ...inputs },
    });
  }
  if (step.run === undefined || step.run === 'npm ci') return { code: 0, log: '' };
  if (step.run.includes('${{')) throw new Error(`Text is spliced into this script:\n${step.run}`);
  const options = { cwd, env: { ...env, ...expand(step.env ?? {}, context) } };
  const { code, output } = await run('bash', ['--noprofile', '--norc', '-e', '-c', step.run], options);
  return { code, log: output };
}

function expand(values: Values, context: Values): Values {
  const lookUp = (_: string, expression: string) => {
    if (context[expression] === undefined) throw new Error(`The test gives no value for ${expression}.`);
    return context[expression];
  };
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, value.replace(/\$\{\{ (.*?) \}\}/g, lookUp)]),
  );
}

function prefixed(prefix: string, values: Values): Values {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [`${prefix}.${name}`, value]));
}
