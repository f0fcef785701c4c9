import type { Plan } from '../../inspector/plan.js';
import type { Places } from '../../model/hcl/places.js';
import type { StateServer } from './state.js';
import type { Backend } from './working-directory.js';

export interface PlanScope {
  readonly target?: string | readonly string[];
  readonly refreshOnly?: boolean;
  /** An address to replace although nothing has changed. */
  readonly replace?: string;
  /** For a plan that is only read: it neither waits for somebody's apply nor makes that fail. */
  readonly unlocked?: boolean;
  /** The servers that the plan resizes or deletes. They go into the file's name, by which a later run finds an apply of it. */
  readonly serverId?: number | readonly number[];
  /** It will be applied, so it is not a survey even if it has no target and no server. */
  readonly toApply?: boolean;
}

export interface SavedPlan {
  readonly file: string;
  readonly plan: Plan;
  /** What it leaves out, if a plan of everything was asked for and only the servers could be planned. It ends a sentence. */
  readonly unseen?: string;
}

/** Terraform, OpenTofu or Terragrunt in one directory. A call that needs the state lock throws `StateLocked` while it is taken. */
export interface Infrastructure {
  readonly options: { readonly program: string; readonly directory: string; readonly workspace?: string };
  /** What Terragrunt runs, once it has run it. */
  readonly wrappedProgram?: string;
  /** A plan with no target and no server is a survey: it is never applied, and may be narrowed to the servers. */
  plan(scope?: PlanScope): Promise<SavedPlan>;
  stateServers(): Promise<StateServer[]>;
  backend(): Backend;
  /** The configuration's files, as they are now. */
  places(): Places;
  /**
   * Only the guard may call this. Throws `StalePlan` if the state has changed since the plan was made. The apply goes
   * on to its end even if this process is killed.
   */
  applySavedPlan(saved: SavedPlan): Promise<void>;
  /** Only the guard may call this. It records a server in the state, and changes nothing at Hetzner. */
  importServer(address: string, id: number): Promise<void>;
}
