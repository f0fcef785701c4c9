import type { Concern, Risk } from '../model/consent/concern.js';
import type { ServerType } from '../model/hetzner/server-types.js';

export const EXPECTATIONS = ['resize', 'no-op', 'kubelet', 'routine', 'add', 'retire', 'auto'] as const;
export type Expectation = (typeof EXPECTATIONS)[number];

/** The refusals of the gate that `accept` can override. */
export const GATE_RISKS = ['undo-resize', 'lose-local-data'] as const satisfies readonly Risk[];
export type GateRisk = (typeof GATE_RISKS)[number];

/** The rules that a plan was checked against: `auto` becomes `resize`, or `routine` when no type changes. */
export type Mode = Exclude<Expectation, 'auto'>;

/** Public contract: users' scripts match on these. docs/rules.md describes each. */
export const RULE_IDS = [
  'errored-plan',
  'refresh-only',
  'incomplete-plan',
  'deferred-change',
  'provider-action',
  'failed-check',
  'unknown-key',
  'no-servers',
  'unknown-action',
  'import',
  'forget',
  'deposed-object',
  'server-destroyed',
  'server-created',
  'volume-change',
  'server-attribute',
  'unknown-value',
  'server-disrupted',
  'runs-commands',
  'unexpected-change',
  'no-resize',
  'several-resizes',
  'unexpected-resize',
  'node-count',
  'no-addition',
  'no-retirement',
  'delete-protected',
  'not-drained',
  'wrong-node',
  'wrong-type',
  'type-ignored',
  'type-spelling',
  'unknown-type',
  'withdrawn-type',
  'architecture',
  'disk-too-small',
  'undoes-resize',
  'downsize',
  'disk-kept',
  'no-config-writer',
  'k3s-restart',
  'count-to-map',
  'address-changed',
  'pool-shifted',
  'keys-changed',
  'map-renames',
  'server-off',
  'resized-outside',
  'moved',
  'local-file',
  'unused-waiver',
] as const;
export type RuleId = (typeof RULE_IDS)[number];

export interface InspectOptions {
  readonly expect: Expectation;
  /** The server that the plan must be about: its name, address or id, or `POOL/KEY`. */
  readonly node?: string;
  /** The type that it must end up with. A server that is retired ends up with none. */
  readonly to?: string;
  /** Addresses whose changes are waived. */
  readonly allow?: readonly string[];
  /** Server attributes that may change. */
  readonly allowAttributes?: readonly string[];
  /** Of the risks, only `undo-resize` and `lose-local-data` are refusals here. */
  readonly accept?: readonly Risk[];
  /** The caller made this plan with `-target` itself. Lifts `incomplete-plan` and nothing else. */
  readonly targeted?: boolean;
  /** Takes the place of the offline catalog, for a caller that has asked Hetzner. */
  readonly serverTypes?: readonly ServerType[];
}

/** Holds no secret, but does hold names from the plan: escape it for wherever it is shown. */
export interface Finding extends Concern {
  readonly rule: RuleId;
  /** Absent when the finding is about the plan as a whole. */
  readonly address?: string;
  /** Code to paste, which the remedy introduces. */
  readonly fix?: string;
  /** The flag that turned this refusal into a warning. */
  readonly waivedBy?: string;
}

export interface TypeSummary {
  readonly type: string;
  readonly cores?: number;
  readonly memoryGb?: number;
  /** The server's own disk. */
  readonly diskGb?: number;
  /** EUR per month, net. */
  readonly listPrice?: number;
}

/** One type change, in values that are safe to print. */
export interface ResizeSummary {
  readonly address: string;
  readonly node: string;
  readonly before: TypeSummary;
  readonly after: TypeSummary;
  readonly keepDisk: boolean;
}

export interface Verdict {
  readonly passed: boolean;
  readonly expect: Expectation;
  readonly mode: Mode;
  readonly resizes: readonly ResizeSummary[];
  /** How many resources apply would change, apart from the harmless ones. */
  readonly pending: number;
  /** Refusals first, then warnings, then notes. */
  readonly findings: readonly Finding[];
}
