import { unboxed, withoutValues } from '../../model/hcl/diagnostics.js';
import { Failure, Unreachable, UsageError } from '../../model/util/errors.js';
import { type Inputs, knownValues } from './known-values.js';

/** The state changed after the plan was made, so Terraform did nothing. */
export class StalePlan extends Failure {}

/** The apply wants the plan's variables again, and did nothing. */
export class VariablesWanted extends Failure {}

export class StateLocked extends Unreachable {}

/** Hetzner's passing errors, as the provider words them. It does not retry all of them itself. */
const PASSING =
  /\((locked|conflict|rate_limit_exceeded|server_error|unavailable|timeout|bad_gateway)[,)]|status code 5\d\d|connection reset|socket hang up|other side closed|fetch failed|i\/o timeout|: EOF\b/;

const SETUP_MISTAKES: readonly (readonly [RegExp, (program: string) => string])[] = [
  [
    /Backend initialization required|Module not installed|Inconsistent dependency lock file|Required plugins are not installed|Missing required provider|\b(terraform|tofu) init\b/,
    (program) => `The directory is not initialised. Run "${program} init" there, then this again.`,
  ],
  [
    /No value for required variable/,
    () => 'Give the variable with --var-file FILE, --var NAME=VALUE or TF_VAR_NAME, then run this again.',
  ],
  [/No configuration files/, () => 'Run this in the Terraform or CDKTF project, or name that with --dir.'],
  [/workspace .*(does not|doesn't) exist/i, (program) => `See "${program} workspace list", and use --workspace.`],
  [/Failed to read variables file/, () => 'Check the path given to --var-file.'],
];

/** Terraform's own error without the values that it quotes, as the kind of failure that it is and with the remedy. */
export function terraformFailure(program: string, subcommand: string, inputs: Inputs, output: string): Failure {
  const { directory } = inputs;
  const shown = withoutValues(output, knownValues(inputs));
  const said = `"${program} ${subcommand}" failed in ${directory}:\n${shown.trim().replace(/^(?=.)/gm, '  ')}`;
  // Terraform wraps its messages at 78 columns.
  const text = unboxed(output).replace(/\s+/g, ' ');
  if (text.includes('Error acquiring the state lock')) return lockedState(program, directory, unboxed(output));
  if (text.includes('Mismatch between input and plan variable value')) return new VariablesWanted(said);
  if (text.includes('Saved plan is stale')) return new StalePlan(said);
  const remedy = SETUP_MISTAKES.find(([pattern]) => pattern.test(text))?.[1];
  if (remedy && subcommand !== 'init') return new UsageError(`${said}\n${remedy(program)}`);
  return PASSING.test(text) ? new Unreachable(said) : new Failure(said);
}

function lockedState(program: string, directory: string, output: string): StateLocked {
  const field = (name: string): string => new RegExp(`^\\s*${name}:\\s+(\\S.*)$`, 'm').exec(output)?.[1] ?? 'unknown';
  return new StateLocked(
    `Terraform's state is locked by ${field('Who')} since ${field('Created')} (${field('Operation')}).\n` +
      'An apply of an interrupted run may still be at work: let it end. Only if no such process is left, ' +
      `run "${program} force-unlock ${field('ID')}" in ${directory}.`,
  );
}
