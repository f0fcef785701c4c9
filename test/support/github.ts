import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { CLI, ROOT, scratchDirectory } from './command.js';
import { expand, type Job, prefixed, readYaml, Runner, type Step, type Values } from './github-runner.js';
import type { Checkout, Lab } from './lab.js';

export interface Comment {
  id: number;
  user: { type: string };
  body: string;
}

interface WorkflowJob {
  needs?: string;
  env?: Values;
  steps: Step[];
  'timeout-minutes': number;
}

/** An example's name, or the absolute path of a project's own copy. */
export function readWorkflow(name: string): { env: Values; concurrency?: object; jobs: Record<string, WorkflowJob> } {
  return readYaml(resolve(ROOT, 'examples/workflows', name));
}

/** A pull request, and a runner for its jobs. Each job has a home directory of its own. */
export function standInGitHub(comments: Comment[] = []) {
  const directory = scratchDirectory();
  const STAND_IN_COMMENTS = join(directory, 'comments.json');
  writeFileSync(STAND_IN_COMMENTS, JSON.stringify(comments));
  symlinkSync(join(ROOT, 'test/support/stand-in-gh.js'), join(directory, 'gh'));

  function runSteps(steps: Step[], { env = {}, context, ...job }: Job) {
    const PATH = [directory, env.PATH ?? process.env.PATH].join(delimiter);
    return new Runner({
      ...job,
      env: { ...env, STAND_IN_COMMENTS, PATH, HOME: scratchDirectory(), GITHUB_REPOSITORY: 'example/infra' },
      context: { 'github.token': 'may-write', 'github.event.pull_request.number': '7', ...context },
    }).run(steps);
  }

  return {
    comments: (): Comment[] => JSON.parse(readFileSync(STAND_IN_COMMENTS, 'utf8')),
    runAction: (inputs: Values, job: Partial<Job> = {}) =>
      runSteps([{ uses: './', with: inputs }], { cwd: ROOT, ...job }),
    /** `edits` are what a user changes in the workflow's `env` after copying it. */
    runJob(file: string, name: string, { context = {}, ...job }: Job, edits: Values = {}) {
      const workflow = readWorkflow(file);
      const { steps, env: ownEnv } = workflow.jobs[name]!;
      const env = { ...expand(workflow.env, context), ...edits, ...expand(ownEnv, context) };
      return runSteps(steps, { ...job, env: { ...job.env, ...env }, context: { ...context, ...prefixed('env', env) } });
    },
  };
}

/** What `npm ci` leaves in a project. */
export function install(directory: string): void {
  const modules = join(directory, 'node_modules');
  mkdirSync(join(modules, '.bin'), { recursive: true });
  symlinkSync(ROOT, join(modules, 'k3s-rescale'));
  symlinkSync(CLI, join(modules, '.bin/k3s-rescale'));
}

export function installedCheckout(lab: Lab): Checkout {
  const checkout = lab.secondCheckout();
  install(checkout.dir);
  return checkout;
}

/** A job after a merge. It reaches the cluster and its guests only through the files that it writes from its secrets. */
export function jobAfterMerge(lab: Lab, { acceptApiDowntime = false } = {}): Job {
  const { dir } = installedCheckout(lab);
  const labFile = (name: string) => readFileSync(join(lab.dir, name), 'utf8');
  const credentials = /^(kubernetes:| +(kubeconfig|identityFile|knownHostsFile|configFile):).*\n/gm;
  writeFileSync(join(dir, 'rescale.yaml'), labFile('rescale.yaml').replace(credentials, ''));
  const context = {
    'secrets.HCLOUD_TOKEN': lab.env.HCLOUD_TOKEN!,
    'secrets.K3S_TOKEN': lab.env.TF_VAR_k3s_token!,
    'secrets.KUBECONFIG': labFile('.lab/run/kubeconfig'),
    'secrets.SSH_PRIVATE_KEY': labFile('.lab/ssh/id'),
    'vars.SSH_PUBLIC_KEY': '',
    'vars.SSH_KNOWN_HOSTS': labFile('.lab/ssh/known_hosts'),
    'inputs.accept-api-downtime': acceptApiDowntime ? 'true' : '',
    'github.event.pull_request.number': '',
  };
  return { cwd: dir, env: { ...lab.env, KUBECONFIG: '' }, context };
}
