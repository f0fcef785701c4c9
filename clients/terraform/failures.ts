import { unboxed, withoutValues } from '../../model/hcl/diagnostics.js';
import { Failure, Unreachable, UsageError } from '../../model/util/errors.js';

/** The state changed after the plan was made, so Terraform did nothing. */
export class StalePlan extends Failure {}

/** The subcommand takes no `-var` or `-var-file`, and did nothing. */
export class VariablesRefused extends Failure {}

/** The apply got other values than the plan was made with, and did nothing. */
export class VariablesDiffer extends Failure {}

/** A `validation`, `precondition` or `postcondition` of the configuration forbids the plan. */
export class RuleBroken extends Failure {}

/** The subcommand did nothing, because these variables are missing. */
export class MissingVariables extends UsageError {
  constructor(
    message: string,
    readonly names: readonly string[],
  ) {
    super(message);
  }
}

export class RemoteExecution extends Failure {
  constructor(directory: string) {
    super(
      `The workspace of ${directory} runs its plans and applies remotely, in HCP Terraform or the like. That is not supported: ` +
        'an apply could wait in its queue while the server is off. Nothing was changed.\n' +
        "Set the workspace's execution mode to Local, which keeps the state there, or export TF_FORCE_LOCAL_BACKEND=1. " +
        "Either way the workspace's variables are not used, so give them with --var-file or TF_VAR_NAME.",
    );
  }
}

export class StateLocked extends Unreachable {}

/** Hetzner's temporary errors, as the provider words them. It does not retry all of them itself. */
const PASSING =
  /\((locked|conflict|rate_limit_exceeded|server_error|unavailable|timeout|bad_gateway)[,)]|status code 5\d\d|connection reset|socket hang up|other side closed|fetch failed|i\/o timeout|: EOF\b/;

/** The `cloud` block and the `remote` backend say these only of a run that would be remote. */
const REMOTE_RUN =
  /Custom parallelism values are currently not supported|Saving a generated plan is currently not supported|Saved plans not allowed for workspaces|Run variables are currently not supported|Insufficient rights to generate a plan/;
const REFUSES_VARIABLES = /flag provided but not defined: -var|Can't set variables when applying a saved plan/;
const OTHER_VALUES = /Mismatch between input and plan variable value|Can't change variable when applying a saved plan/;
const BREAKS_RULE = /Error: (Invalid value for variable|[\w ]+ (pre|post)condition failed)/;
/** The last two are OpenTofu's, of a variable in a backend or encryption block. */
const LACKS_VARIABLE =
  /No value for required variable|Failed to request input from user|Unable to compute static value/;

const SETUP_MISTAKES: readonly (readonly [RegExp, (program: string) => string])[] = [
  [
    /Backend initialization required|Module not installed|Inconsistent dependency lock file|Required plugins are not installed|Missing required provider|\b(terraform|tofu) init\b/,
    (program) => `The directory is not initialised. Run "${program} init" there, then this again.`,
  ],
  [/No configuration files/, () => 'Run this in the Terraform or CDKTF project, or name that with --dir.'],
  [/workspace .*(does not|doesn't) exist/i, (program) => `See "${program} workspace list", and use --workspace.`],
  [
    /Failed to read variables file/,
    () => 'Check the path given to --var-file, or in TF_CLI_ARGS_plan or TF_CLI_ARGS_apply.',
  ],
  [/decryption failed/, () => 'Check the passphrase or key that the encryption block gets, then run this again.'],
];

interface FailedRun {
  readonly program: string;
  readonly subcommand: string;
  readonly directory: string;
  readonly output: string;
  /** The values that it was given. */
  readonly known: readonly string[];
}

/** Terraform's own error without the values that it quotes, as the kind of failure that it is and with the remedy. */
export function terraformFailure({ program, subcommand, directory, output, known }: FailedRun): Failure {
  const shown = withoutValues(output, known);
  const said = `"${program} ${subcommand}" failed in ${directory}:\n${shown.trim().replace(/^(?=.)/gm, '  ')}`;
  // Terraform wraps its messages at 78 columns.
  const text = unboxed(output).replace(/\s+/g, ' ');
  if (text.includes('Error acquiring the state lock')) return lockedState(program, directory, unboxed(output));
  if (REMOTE_RUN.test(text)) return new RemoteExecution(directory);
  if (REFUSES_VARIABLES.test(text)) return new VariablesRefused(said);
  if (OTHER_VALUES.test(text)) return new VariablesDiffer(said);
  if (LACKS_VARIABLE.test(text)) {
    const remedy = 'Give the variable with --var-file FILE, --var NAME=VALUE or TF_VAR_NAME, then run this again.';
    const names = [...text.matchAll(/input variable "([\w-]+)" is not set/g)].flatMap(([, name]) => name ?? []);
    return new MissingVariables(`${said}\n${remedy}`, names);
  }
  if (text.includes('Saved plan is stale')) return new StalePlan(said);
  if (BREAKS_RULE.test(text)) return new RuleBroken(said);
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
