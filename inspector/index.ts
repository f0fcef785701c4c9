export { UsageError } from '../model/util/errors.js';
export type { ServerType } from '../model/hetzner/server-types.js';
export { belongingsOf } from './belongings.js';
export { inspectPlan } from './inspect.js';
export { configWriters, type ConfigWriter } from './kube-hetzner.js';
export { kubeletListsOf } from './kubelet-lists.js';
export { pendingChanges, type PendingChange } from './pending.js';
export type { Action, Plan } from './plan.js';
export { checkPlanSize, isBinaryPlan, MAX_PLAN_BYTES, MAX_PLAN_DEPTH, readPlan } from './read-plan.js';
export { isResize, plannedServers, type PlannedServer } from './servers.js';
export { EXPECTATIONS, RULE_IDS } from './verdict.js';
export type {
  Expectation,
  Finding,
  InspectOptions,
  Mode,
  ResizeSummary,
  RuleId,
  TypeSummary,
  Verdict,
} from './verdict.js';
