import { basename } from 'node:path';
import { runProgram, shellQuote } from '../workstation/program.js';
import { inheritedFlags, type Subcommand, variableFlags, variableFor, type Variables } from './cli-args.js';
import { terraformFailure } from './failures.js';
import { knownValues } from './known-values.js';
import type { PlanFiles } from './plan-files.js';
import { documentIn, type Environment, errorsIn, isTerragrunt, readUnit, type Unit } from './terragrunt.js';

export interface LaunchOptions extends Variables {
  readonly program: string;
  readonly directory: string;
  readonly workspace?: string;
  /** Laid over this process's environment, for a token that is not in it. */
  readonly env?: Readonly<Record<string, string>>;
  readonly onCommand?: (argv: readonly string[]) => void;
}

interface Extras {
  /** Whether the subcommand gets the `-var` and `-var-file` flags. */
  readonly variables: boolean;
  /** The operator's own flags override these. */
  readonly flags?: readonly string[];
  readonly env?: Environment;
}

/** The subcommands that print JSON, and a key of it. */
const DOCUMENTS: Partial<Record<Subcommand, RegExp>> = { show: /"format_version"/, 'state pull': /"lineage"/ };

/**
 * At Go's default of 100, a plan takes about a third more CPU time. This lets the heap grow by half. It is only for the
 * subcommands that read, because running out of memory in an apply would leave a server off.
 */
const GOGC_FOR_READS = '200';
const READS = ['plan', 'show', 'state'];

/** Starts one subcommand of Terraform or OpenTofu, directly or through Terragrunt. */
export class Launcher {
  /** Terragrunt's, once a subcommand has been run. */
  unit: Unit | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly options: LaunchOptions,
    private readonly files: PlanFiles,
  ) {}

  /** Every `-var` and `-var-file` flag; a later one wins. Terragrunt puts its own last. */
  variables(): string[] {
    return [...variableFlags(this.options), ...(this.unit?.variables ?? [])];
  }

  /** Reads Terragrunt's unit, if that is the program and it has not been read. */
  async prepare(): Promise<void> {
    const { program, directory } = this.options;
    if (!isTerragrunt(program)) return;
    await this.inTurn(async () => {
      this.unit ??= await readUnit(directory, this.files.next('unit.json'), (args, env) => this.start(args, env));
    });
  }

  /** Gives its stdout, or throws the kind of failure that it is. */
  async run(subcommand: Subcommand, args: readonly string[], extras: Extras): Promise<string> {
    await this.prepare();
    const { unit } = this;
    const flags = [
      '-no-color',
      ...(extras.flags ?? []),
      ...inheritedFlags(subcommand, process.env),
      ...(extras.variables ? this.variables() : []),
    ];
    // Variables may be secrets, so they travel in the environment, where Terraform reads them as arguments.
    const env = {
      ...unit?.envVars,
      ...unit?.settings,
      ...extras.env,
      [variableFor(subcommand)]: flags.map(shellQuote).join(' '),
    };
    const start = (): Promise<string> => this.start([...subcommand.split(' '), ...args], env);
    if (!unit) return start();
    const stdout = await this.inTurn(start);
    const key = DOCUMENTS[subcommand];
    return key ? documentIn(stdout, key) : stdout;
  }

  /** Each run of Terragrunt rewrites the files that another would be reading. */
  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = result.catch(() => undefined);
    return result;
  }

  private async start(args: readonly string[], own: Environment): Promise<string> {
    const { program, directory, workspace, onCommand } = this.options;
    const [name = ''] = args;
    const env = {
      ...(READS.includes(name) && { GOGC: process.env.GOGC ?? GOGC_FOR_READS }),
      TF_IN_AUTOMATION: '1',
      TF_INPUT: '0',
      TF_CLI_ARGS: undefined,
      ...this.options.env,
      ...own,
      ...(workspace === undefined ? {} : { TF_WORKSPACE: workspace }),
    };
    const outputFiles = this.files.next(name);
    const { code, stdout, stderr } = await runProgram(program, args, { cwd: directory, env, outputFiles, onCommand });
    // Terraform 1.15.5 reports a variables file that it cannot read, plans without it and exits 0. Its apply then fails.
    const hasErrors = name === 'plan' && /^Error: /m.test(stderr);
    if (code === 0 && !hasErrors) return stdout;
    const { unit } = this;
    const known = [
      ...knownValues({
        directory,
        flags: this.variables(),
        given: [this.options.env?.HCLOUD_TOKEN, unit?.envVars, unit?.inputs],
      }),
      ...(unit ? knownValues({ directory: unit.workingDirectory, flags: this.variables() }) : []),
    ];
    const output = isTerragrunt(program) ? errorsIn(stderr) : stderr;
    throw terraformFailure({ program: basename(program), subcommand: name, directory, output, known });
  }
}
