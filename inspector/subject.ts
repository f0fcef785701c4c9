import { SERVER_TYPES, type ServerType } from '../model/hetzner/server-types.js';
import { configWriters, type ConfigWriter } from './kube-hetzner.js';
import { type Member, memberOf } from './member.js';
import { hasEffect, regeneratedFiles } from './pending.js';
import type { Change, Plan } from './plan.js';
import { isResize, serversOf, type Server } from './servers.js';
import type { Finding, InspectOptions, Mode } from './verdict.js';

/** What every rule looks at, worked out once. */
export interface Subject {
  readonly plan: Plan;
  readonly options: InspectOptions;
  readonly mode: Mode;
  readonly types: readonly ServerType[];
  readonly servers: readonly Server[];
  readonly resizes: readonly Server[];
  /** Only in the modes `add` and `retire`. */
  readonly member: Member | undefined;
  /** The changes that are not harmless. */
  readonly pending: readonly Change[];
  readonly files: readonly Change[];
  /** The config writers that would run. */
  readonly writers: readonly ConfigWriter[];
}

/** A finding before the waivers are applied. A refusal that names no waiver cannot be waived. */
export interface Observation extends Finding {
  /** `--allow` with this finding's address covers it. */
  readonly waivable?: boolean;
  /** `--allow-attribute` with this name covers it. */
  readonly attribute?: string;
}

export type Rule = (subject: Subject) => Observation[];

export function subjectOf(plan: Plan, options: InspectOptions): Subject {
  const servers = serversOf(plan);
  const resizes = servers.filter(isResize);
  const updated = new Set(servers.filter(({ action }) => action === 'update').map(({ change }) => change));
  const files = new Set(regeneratedFiles(plan));
  const mode = options.expect === 'auto' ? autoMode(servers, options) : options.expect;
  return {
    plan,
    options,
    mode,
    types: options.serverTypes ?? SERVER_TYPES,
    servers,
    resizes,
    member: memberOf(plan, servers, mode, options.node),
    pending: plan.changes.filter((change) => (hasEffect(change) || updated.has(change)) && !files.has(change)),
    files: [...files],
    writers: configWriters(plan).filter(({ action }) => action === 'replace' || action === 'create'),
  };
}

/** A replacement with another type counts too, so that no waiver lets it through. */
function autoMode(servers: readonly Server[], { to }: InspectOptions): Mode {
  const typeChanges = servers.some(({ changedAttributes }) => changedAttributes.includes('server_type'));
  return typeChanges || to !== undefined ? 'resize' : 'routine';
}
