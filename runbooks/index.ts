// The commands as a library: `k3s-rescale/runbooks`.
export {
  assertPlan,
  type AssertPlanOptions,
  importCluster,
  type ImportOptions,
  init,
  type InitOptions,
  listRuns,
  report,
  type ReportOptions,
} from './library/files.js';
export {
  applyKubelet,
  type KubeletOptions,
  planKubelet,
  verifyKubelet,
  type VerifyOptions,
} from './library/kubelet.js';
export type { Consent, NodeSelection, ProjectOptions, RiskOptions } from './library/options.js';
export { adoptDrift, doctor, recommend, type RecommendOptions, serverTypes, status } from './library/queries.js';
export {
  abort,
  finish,
  type NodeOptions,
  planResize,
  prepare,
  type PreparedNode,
  resize,
  type ResizeOptions,
} from './library/resize.js';
export { type ExpandOptions, expandPool, type SavedEdit, setType, type SetTypeOptions } from './library/set.js';
export {
  listSnapshots,
  planRestore,
  restore,
  type RestoreOptions,
  snapshot,
  type SnapshotOptions,
} from './library/snapshots.js';
export {
  planReplace,
  planRetire,
  planScale,
  replace,
  type ReplaceOptions,
  retire,
  type RetireOptions,
  scale,
  type ScaleOptions,
} from './library/turnover.js';

export { Failure, Stopped, Unreachable, UsageError } from '../model/util/errors.js';
export { Refused } from './engine/consent.js';
export { NotDone } from './engine/verdict.js';
export { NodeFailure } from './engine/way-back.js';
export { LockTaken } from './exclusion/acquire.js';

export { type Concern, isRefusal, type Risk } from '../model/consent/concern.js';
export type { KubeletPlan } from '../model/kubelet/outlook.js';
export type { Report } from '../model/run/report.js';
export type { Backup } from '../model/stored/snapshot.js';
export type { NodeResult, PlannedNode, RunEvent, RunPlan } from './engine/events.js';
export type { AdoptedProject, NewProject } from './library/create-project.js';
export type { KubeletResult } from './procedures/kubelet/apply.js';
export type { Verification } from './procedures/kubelet/verify.js';
export type { RestorePlan } from './procedures/restore/plan.js';
export type { RestoreResult } from './procedures/restore/restore.js';
export type { DoctorCheck } from './queries/doctor/check.js';
export type { Recommendation } from './queries/recommend/recommend.js';
export type { SnapshotList } from './queries/snapshots.js';
export type { Status } from './queries/status/status.js';
export type { TypeChoices } from './queries/types.js';
