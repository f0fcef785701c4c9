import { stripVTControlCharacters } from 'node:util';
import { findProgram, runProgram } from '../../clients/workstation/program.js';
import { withoutValues } from '../../model/hcl/diagnostics.js';
import type { OperatorCommand } from '../../model/settings/control-settings.js';
import { formatDuration } from '../../model/util/duration.js';
import { UsageError } from '../../model/util/errors.js';
import type { Settings } from '../../model/settings/settings.js';
import type { Session } from '../engine/session.js';

export type Occasion = 'check' | 'before-drain' | 'after-uncordon';

/** What a command is told, each as `K3S_RESCALE_<KEY>`. */
export type Facts = Readonly<Partial<Record<(typeof FACTS)[number], string>>>;

export interface CommandResult {
  readonly ok: boolean;
  /** One line: the command's name, how it ended, and the last that it printed. */
  readonly summary: string;
}

const FACTS = ['NODE', 'SERVER', 'SERVER_ID', 'ROLE', 'FROM_TYPE', 'TO_TYPE'] as const;
const SHELL = '/bin/sh';
const LAST_LINES = 3;
/** A longer line is left out whole: half a secret would not be recognised and hidden. */
const LONGEST_LINE = 500;

/** Runs a check or hook to its end or its time limit. Facts reach it by the environment, never in the command. */
export async function runOperatorCommand(
  session: Session,
  occasion: Occasion,
  command: OperatorCommand,
  facts: Facts,
): Promise<CommandResult> {
  const { project, settings, kubernetes, workstation, signal } = session;
  const limit = occasion === 'check' ? 'check' : 'hook';
  const timeoutMs = command.timeout ?? settings.timeouts[limit];
  const env = {
    ...Object.fromEntries(FACTS.map((key) => [`K3S_RESCALE_${key}`, facts[key] ?? ''])),
    K3S_RESCALE_PHASE: occasion,
    K3S_RESCALE_CONTEXT: (await kubernetes.identity()).context,
    KUBECONFIG: settings.kubernetes.kubeconfig ?? process.env.KUBECONFIG,
  };
  const { code, stdout, stderr, timedOut } = await workstation.runShell(command.run, {
    cwd: project.directory,
    env,
    timeoutMs,
    // After a Ctrl-C the node returns to service, and the hooks for that must still run.
    signal: signal.aborted && occasion !== 'before-drain' ? undefined : signal,
  });
  const ok = code === 0 && !timedOut;
  const setting = command.timeout === undefined ? `timeouts.${limit}` : 'its timeout';
  const failure = code === null ? 'was killed' : `exited with ${code}`;
  const ending = timedOut ? `was ended after ${formatDuration(timeoutMs)} (${setting})` : ok ? 'passed' : failure;
  const said = lastLines(withoutExcerpts(ok ? stdout : `${stdout}\n${stderr}`), ok ? 1 : LAST_LINES);
  return { ok, summary: `"${command.name}" ${ending}${said && `: ${said}`}` };
}

/** Refuses a check or hook that could never run, without running any. */
export async function validateOperatorCommands({ checks, hooks }: Settings, directory: string): Promise<void> {
  const kinds = { check: checks, 'before-drain hook': hooks.beforeDrain, 'after-uncordon hook': hooks.afterUncordon };
  const problems = await Promise.all(
    Object.entries(kinds).flatMap(([kind, commands]) =>
      commands.map(async ({ name, run }) => {
        const defect = await defectOf(run, directory);
        return defect && `The ${kind} "${name}" cannot run: ${defect}.`;
      }),
    ),
  );
  if (problems.some(Boolean)) throw new UsageError([...problems.filter(Boolean), 'Nothing was changed.'].join('\n'));
}

async function defectOf(run: string, cwd: string): Promise<string | undefined> {
  const syntax = await runProgram(SHELL, ['-n', '-c', run], { cwd });
  if (syntax.code !== 0)
    return `sh says ${
      syntax.stderr
        .trim()
        .split('\n')[0]
        ?.replace(/^\S*sh: /, 'line ') ?? ''
    }`;
  // Only a plain first word is sure to be a program or a keyword.
  const [, program] = /^\s*([\w./-]+)(?:\s+(?![\s(])|\s*$)/.exec(run) ?? [];
  if (program === undefined || findProgram(program, undefined, cwd)) return undefined;
  if (program.includes('/')) return `${program} is missing or not executable, seen from ${cwd}`;
  const builtIn = await runProgram(SHELL, ['-c', 'command -v -- "$1"', 'sh', program], { cwd });
  return builtIn.code === 0 ? undefined : `${program} is not on PATH; a script in the project is ./${program}`;
}

/** A command that runs Terraform passes on its errors, which quote the lines of a variables file. */
function withoutExcerpts(output: string): string {
  return / {2}on .+ line \d+/.test(output) ? withoutValues(output, []) : output;
}

function lastLines(output: string, count: number): string {
  const lines = output.split(/[\r\n]+/).filter((line) => line.trim() !== '');
  return lines
    .slice(-count)
    .map((line) => (line.length > LONGEST_LINE ? '(a long line)' : stripVTControlCharacters(line).trim()))
    .join(' / ');
}
