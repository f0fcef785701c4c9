// Which subcommand needs the variables, and which refuses them, differs from release to release:
//   show, state pull   OpenTofu 1.8 and later need them for state encryption and for a backend block. Others refuse them.
//   apply of a file    Terraform 1.10 and OpenTofu 1.11 need ephemeral ones again. Earlier releases refuse any.
import { asObject } from '../../inspector/json.js';
import type { Plan } from '../../inspector/plan.js';
import { Failure, Unreachable, UsageError } from '../../model/util/errors.js';
import { escapeTemplates } from '../../model/util/text.js';
import type { Subcommand } from './cli-args.js';
import { MissingVariables, StalePlan, VariablesDiffer, VariablesRefused } from './failures.js';
import type { Launcher } from './launcher.js';
import { providerTokenVariables } from './provider-token.js';

/** A variable of the environment may have 128 KiB. */
const LONGEST_VALUE = 32_000;

/**
 * Passes the variables to each subcommand in a way that it accepts. A retry only ever follows an error that came before
 * any change.
 */
export class VariableSupply {
  private readonly needing = new Set<Subcommand>();
  /** The 11 of 1.11.4, once a plan has shown it. */
  private minor = Infinity;
  private tokens: Record<string, string> = {};

  /** `token` is one that the environment lacks. */
  constructor(
    private readonly launcher: Launcher,
    private readonly token: string | undefined,
    private readonly workingDirectory: () => string,
  ) {}

  async plan(args: readonly string[], flags: readonly string[]): Promise<void> {
    const run = (): Promise<string> => this.launcher.run('plan', args, { variables: true, flags, env: this.tokens });
    const offered = this.tokens;
    try {
      await run();
    } catch (error) {
      // The token is offered only after a failure. Otherwise it would override a default or a Terragrunt input that
      // already gives the provider a token.
      const { token } = this;
      if (!(error instanceof MissingVariables) || token === undefined) throw error;
      const lacking = providerTokenVariables(this.workingDirectory()).filter((name) => error.names.includes(name));
      if (lacking.every((name) => `TF_VAR_${name}` in offered)) throw error;
      this.tokens = Object.fromEntries(lacking.map((name) => [`TF_VAR_${name}`, token]));
      await run();
    }
  }

  /** Without the variables if that will do, so that the state can be read also when a variables file is broken. */
  async read(subcommand: Subcommand, args: readonly string[]): Promise<string> {
    const run = (variables: boolean): Promise<string> =>
      this.launcher.run(subcommand, args, { variables, env: this.tokens });
    if (this.needing.has(subcommand)) return run(true);
    try {
      return await run(false);
    } catch (first) {
      if (!(first instanceof Failure) || this.launcher.variables().length === 0) throw first;
      const output = await run(true).catch((second: unknown) => {
        throw second instanceof VariablesRefused ? first : second;
      });
      this.needing.add(subcommand);
      return output;
    }
  }

  async import(args: readonly string[]): Promise<void> {
    await this.launcher.run('import', args, { variables: true, env: this.tokens });
  }

  learnRelease(planJson: string): void {
    const [, major, minor] = /"terraform_version": ?"(\d+)\.(\d+)/.exec(planJson) ?? [];
    if (major === '1') this.minor = Number(minor);
  }

  /** OpenTofu 1.8 to 1.10 need the variables to open the plan and the state, yet take no flag for them at the apply. */
  async requireApplicable(file: string, plan: Plan): Promise<void> {
    if (this.minor > 10 || !this.needing.has('show')) return;
    const extras = { variables: false, env: { ...this.tokens, ...asEnvironment(plan) } };
    try {
      await this.launcher.run('show', ['-json', file], extras);
      await this.launcher.run('state pull', [], extras);
    } catch (error) {
      if (!(error instanceof Failure) || error instanceof Unreachable) throw error;
      throw new UsageError(
        'The apply could not open the plan or the state: this release of OpenTofu takes no --var or --var-file beside a saved plan, and terraform.tfvars or an *.auto.tfvars has other values.\n' +
          `Take the variables of the encryption and backend blocks out of those files, or use OpenTofu 1.11 or later.\n${error.message}`,
      );
    }
  }

  async apply(args: readonly string[], plan: Plan): Promise<void> {
    const { launcher, tokens } = this;
    const hasFlags = launcher.variables().length > 0;
    const withoutFlags = (): Promise<string> =>
      launcher.run('apply', args, { variables: false, env: { ...tokens, ...(hasFlags && asEnvironment(plan)) } });
    try {
      if (!hasFlags || this.minor < 10) await withoutFlags();
      else {
        // The flags are tried first. Without its flag, an ephemeral variable would silently take its default.
        await launcher.run('apply', args, { variables: true, env: tokens }).catch((error: unknown) => {
          if (error instanceof VariablesRefused || error instanceof VariablesDiffer) return withoutFlags();
          throw error;
        });
      }
    } catch (error) {
      // A variables file has changed since the plan was made.
      throw error instanceof VariablesDiffer || error instanceof MissingVariables
        ? new StalePlan(error.message)
        : error;
    }
  }
}

/** The plan's own values, as `TF_VAR_NAME`. */
function asEnvironment({ variables }: Plan): Record<string, string> {
  const entries = Object.entries(variables).flatMap(([name, entry]): [string, string][] => {
    const { value = null } = asObject(entry);
    // Anything but a string is read as HCL, in which `${` and `%{` begin a template.
    const text = typeof value === 'string' ? value : escapeTemplates(JSON.stringify(value));
    return value === null || text.length > LONGEST_VALUE ? [] : [[`TF_VAR_${name}`, text]];
  });
  return Object.fromEntries(entries);
}
