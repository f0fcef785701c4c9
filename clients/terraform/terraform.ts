import { rmSync } from 'node:fs';
import { basename } from 'node:path';
import { readPlan } from '../../inspector/read-plan.js';
import type { Places } from '../../model/hcl/places.js';
import { runProgram, shellQuote } from '../workstation/program.js';
import { terraformFailure, VariablesWanted } from './failures.js';
import { PlanFiles } from './plan-files.js';
import type { Infrastructure, PlanScope, SavedPlan } from './port.js';
import { openPlaces } from './places.js';
import { serversInState, type StateServer } from './state.js';
import { type Backend, backendOf } from './working-directory.js';

export interface TerraformOptions {
  readonly program: string;
  readonly directory: string;
  readonly workspace?: string;
  readonly varFiles?: readonly string[];
  readonly vars?: Readonly<Record<string, string>>;
  readonly onCommand?: (argv: readonly string[]) => void;
}

/** Terraform or OpenTofu in one directory. It never waits for input, and is never ended halfway by us. */
export class Terraform implements Infrastructure {
  private readonly files = new PlanFiles();
  private applyWantsVariables = false;

  constructor(readonly options: TerraformOptions) {}

  /** Never with `-upgrade`: the lock file is the operator's. */
  async init(): Promise<void> {
    await this.run(['init', '-input=false', '-no-color']);
  }

  async plan({ target, refreshOnly, replace, unlocked, serverId }: PlanScope = {}): Promise<SavedPlan> {
    const file = this.files.next(serverId === undefined ? 'tfplan' : `server-${serverId}.tfplan`);
    const scope = [
      ...(target ? [`-target=${target}`] : []),
      ...(refreshOnly ? ['-refresh-only'] : []),
      ...(replace ? [`-replace=${replace}`] : []),
      ...(unlocked ? ['-lock=false'] : []),
    ];
    await this.run(['plan', '-input=false', '-no-color', '-refresh=true', `-out=${file}`, ...scope]);
    return { file, plan: readPlan(Buffer.from(await this.run(['show', '-json', file]))) };
  }

  async applySavedPlan({ file }: SavedPlan): Promise<void> {
    const args = ['apply', '-input=false', '-no-color', file] as const;
    try {
      await this.run(args, this.applyWantsVariables ? 'TF_CLI_ARGS_apply' : undefined);
    } catch (error) {
      // OpenTofu 1.11 wants the plan's variables again where they override terraform.tfvars or TF_VAR_*, and says so
      // before it does anything. Older releases refuse any variable beside a saved plan.
      if (!(error instanceof VariablesWanted)) throw error;
      this.applyWantsVariables = true;
      await this.run(args, 'TF_CLI_ARGS_apply');
    } finally {
      rmSync(file, { force: true });
    }
  }

  async stateServers(): Promise<StateServer[]> {
    return serversInState(await this.run(['state', 'pull']));
  }

  backend(): Backend {
    return backendOf(this.options.directory);
  }

  places(): Places {
    const { directory, program, varFiles = [], vars = {} } = this.options;
    const flags = Object.entries(vars).map(([name, value]) => `-var=${name}=${value}`);
    return openPlaces(directory, [...varFiles.map((file) => `-var-file=${file}`), ...flags], program);
  }

  removePlanFiles(): void {
    this.files.remove();
  }

  private async run(args: readonly [string, ...string[]], variablesIn = 'TF_CLI_ARGS_plan'): Promise<string> {
    const { program, directory, workspace, varFiles = [], vars = {}, onCommand } = this.options;
    // Variables may be secrets, so they travel in the environment, where Terraform reads them as arguments.
    const variables = [
      ...varFiles.map((file) => `-var-file=${file}`),
      ...Object.entries(vars).map(([name, value]) => `-var=${name}=${value}`),
    ];
    const env = {
      TF_IN_AUTOMATION: '1',
      TF_INPUT: '0',
      [variablesIn]: [process.env[variablesIn] ?? '', ...variables.map(shellQuote)].join(' ').trim(),
      ...(workspace === undefined ? {} : { TF_WORKSPACE: workspace }),
    };
    const outputFiles = this.files.next(args[0]);
    const { code, stdout, stderr } = await runProgram(program, args, { cwd: directory, env, outputFiles, onCommand });
    if (code !== 0) throw terraformFailure(basename(program), args[0], this.options, stderr);
    return stdout;
  }
}
