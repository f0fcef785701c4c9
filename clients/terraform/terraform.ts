import { rmSync } from 'node:fs';
import { readPlan } from '../../inspector/read-plan.js';
import type { Places } from '../../model/hcl/places.js';
import { Launcher, type LaunchOptions } from './launcher.js';
import { openPlaces } from './places.js';
import { PlanFiles } from './plan-files.js';
import type { Infrastructure, PlanScope, SavedPlan } from './port.js';
import { requireWritableToken } from './provider-token.js';
import { remoteExecutionTrap, requireLocalPlan } from './remote-execution.js';
import { resourcesInState, serversInState, type StateServer } from './state.js';
import { Survey } from './survey.js';
import { VariableSupply } from './variable-supply.js';
import { type Backend, backendOf } from './working-directory.js';

export interface TerraformOptions extends LaunchOptions {
  readonly onNotice?: (message: string) => void;
  /** Asked about a token that the provider has of its own. */
  readonly isReadOnly?: (token: string) => Promise<boolean>;
}

/** Terraform, OpenTofu or Terragrunt in one directory. It never waits for input, and is never ended halfway by us. */
export class Terraform implements Infrastructure {
  private readonly files = new PlanFiles();
  private readonly survey = new Survey();
  private readonly launcher: Launcher;
  private readonly supply: VariableSupply;

  constructor(readonly options: TerraformOptions) {
    this.launcher = new Launcher(options, this.files);
    this.supply = new VariableSupply(this.launcher, options.env?.HCLOUD_TOKEN, () => this.workingDirectory);
  }

  get wrappedProgram(): string | undefined {
    return this.launcher.unit?.program;
  }

  /** Never with `-upgrade`: the lock file is the operator's. */
  async init(): Promise<void> {
    await this.supply.read('init', ['-input=false']);
  }

  plan(scope: PlanScope = {}): Promise<SavedPlan> {
    const { target, refreshOnly, replace, unlocked, serverId, toApply } = scope;
    const isSurvey = !target && !refreshOnly && !replace && serverId === undefined && !toApply;
    if (!isSurvey) return this.savePlan([target ?? []].flat(), scope);
    return this.survey.make({
      plan: (targets, onlyRefresh) => this.savePlan(targets, { unlocked, refreshOnly: onlyRefresh }),
      resources: async () => resourcesInState(await this.supply.read('state pull', [])),
      onNotice: (message) => this.options.onNotice?.(message),
    });
  }

  async applySavedPlan({ file, plan }: SavedPlan): Promise<void> {
    try {
      await this.supply.apply(['-input=false', file], plan);
    } finally {
      rmSync(file, { force: true });
    }
  }

  async importServer(address: string, id: number): Promise<void> {
    await this.supply.import(['-input=false', address, String(id)]);
  }

  async stateServers(): Promise<StateServer[]> {
    return serversInState(await this.supply.read('state pull', []));
  }

  backend(): Backend {
    return backendOf(this.workingDirectory);
  }

  places(): Places {
    const { directory, program } = this.options;
    return openPlaces(directory, this.launcher.variables(), this.wrappedProgram ?? program, this.launcher.unit);
  }

  removePlanFiles(): void {
    this.files.remove();
  }

  private get workingDirectory(): string {
    return this.launcher.unit?.workingDirectory ?? this.options.directory;
  }

  private async savePlan(targets: readonly string[], scope: PlanScope): Promise<SavedPlan> {
    const { refreshOnly, replace, unlocked, serverId, toApply } = scope;
    const file = this.files.next(serverId === undefined ? 'tfplan' : `server-${[serverId].flat().join('+')}.tfplan`);
    const args = [
      ...['-input=false', '-refresh=true', `-out=${file}`],
      ...targets.map((target) => `-target=${target}`),
      ...(refreshOnly ? ['-refresh-only'] : []),
      ...(replace ? [`-replace=${replace}`] : []),
      ...(unlocked ? ['-lock=false'] : []),
    ];
    await this.launcher.prepare();
    await this.supply.plan(args, remoteExecutionTrap(this.backend()));
    requireLocalPlan(file, this.options.directory);
    const json = await this.supply.read('show', ['-json', file]);
    const plan = readPlan(Buffer.from(json));
    this.supply.learnRelease(json);
    if (toApply || (serverId !== undefined && targets.length > 0)) await this.requireApplicable({ file, plan });
    return { file, plan };
  }

  /** A server's plan is first made before its cordon. Anything that would fail only in the apply must be found then. */
  private async requireApplicable({ file, plan }: SavedPlan): Promise<void> {
    await this.supply.requireApplicable(file, plan);
    const { isReadOnly } = this.options;
    if (isReadOnly) await requireWritableToken(this.workingDirectory, plan, isReadOnly);
  }
}
