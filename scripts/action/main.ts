// The step that action.yml runs. Its inputs arrive in the environment, so no text is ever spliced into a script.
import { appendFileSync } from 'node:fs';
import { readPlanInput } from '../../clients/project/plan-input.js';
import { EXPECTATIONS, GATE_RISKS, type GateRisk, type Verdict } from '../../inspector/verdict.js';
import { inspectPlan } from '../../inspector/inspect.js';
import { Failure, messageOf, UsageError } from '../../model/util/errors.js';
import { printable } from '../../model/util/text.js';
import { printResult } from '../cli/output/print.js';
import { annotation, verdictAsAnnotations } from '../cli/output/verdict/github.js';
import { problemAsMarkdown, verdictAsMarkdown } from '../cli/output/verdict/markdown.js';
import { withAppendix } from './appendix.js';
import { keepOneComment } from './comment.js';

const { env } = process;

try {
  const verdict = await judge();
  printResult(verdictAsAnnotations(verdict));
  const node = verdict.passed ? printable(verdict.resizes[0]?.node ?? '') : '';
  append(env.GITHUB_OUTPUT, `passed=${String(verdict.passed)}\nmode=${verdict.mode}\nnode=${node}`);
  process.exitCode = verdict.passed ? 0 : 1;
  await publish(verdictAsMarkdown(verdict));
} catch (error) {
  printResult(annotation('error', 'Plan gate', [messageOf(error)]));
  append(env.GITHUB_OUTPUT, 'passed=false');
  process.exitCode = error instanceof Failure ? error.exitCode : 1;
  await publish(problemAsMarkdown(messageOf(error)));
}

async function judge(): Promise<Verdict> {
  const expect = EXPECTATIONS.find((known) => known === input('EXPECT'));
  if (!expect) throw new UsageError(`The input "expect" must be one of ${EXPECTATIONS.join(', ')}.`);
  const file = input('PLAN');
  if (!file) throw new UsageError('The input "plan" must name a plan file.');
  const accept = lines('ACCEPT').map(readRisk);
  return inspectPlan(await readPlanInput(file, { directory: input('DIRECTORY') }), {
    expect,
    node: input('NODE'),
    to: input('TO'),
    allow: lines('ALLOW'),
    allowAttributes: lines('ALLOW_ATTRIBUTES'),
    accept,
  });
}

function readRisk(name: string): GateRisk {
  const risk = GATE_RISKS.find((known) => known === name);
  if (!risk) throw new UsageError(`The input "accept" takes only ${GATE_RISKS.join(' and ')}, one per line.`);
  return risk;
}

/**
 * A comment that cannot be written, as on a pull request from a fork, is only a warning and does not change the result.
 */
async function publish(verdict: string): Promise<void> {
  const markdown = withAppendix(verdict, input('APPEND'));
  append(env.GITHUB_STEP_SUMMARY, markdown);
  const pullRequest = input('PULL_REQUEST');
  if (input('COMMENT') !== 'true' || !pullRequest || !env.GITHUB_REPOSITORY) return;
  try {
    await keepOneComment({ repository: env.GITHUB_REPOSITORY, pullRequest, key: input('COMMENT_KEY') ?? '' }, markdown);
  } catch (error) {
    const remedy = 'An earlier comment may be out of date. The job needs the permission "pull-requests: write".';
    printResult(annotation('warning', 'Plan gate', [`The comment was not written: ${messageOf(error)}`, remedy]));
  }
}

function input(name: string): string | undefined {
  const value = env[`GATE_${name}`]?.trim();
  return value === '' ? undefined : value;
}

function lines(name: string): string[] {
  return input(name)?.split(/\s*\n\s*/) ?? [];
}

function append(file: string | undefined, text: string): void {
  if (file) appendFileSync(file, `${text}\n`);
}
