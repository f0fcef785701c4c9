import { checksBeforeCordon } from '../../operator/steps.js';
import { HEALTH_GATE } from '../../health-gate.js';
import { uncordon, unmark } from '../../marking.js';
import { useAnotherMember } from '../resize/steps/api-route.js';
import { cordon, switchover } from '../resize/steps/take-out.js';
import { controlPlaneBack } from '../resize/steps/verify.js';
import type { Step } from '../../engine/runner.js';
import { planWriter, runWriter } from './config-writer.js';
import { dropCopy, inForce, keepCopy, preflight, restart, whileUp, writeDropIn } from './steps.js';
import type { KubeletTurn } from './turn.js';
import { staysUp } from './watch-k3s.js';

type Steps = readonly Step<KubeletTurn>[];

/** k3s is untouched throughout. There is no drain: containers outlive a restart. */
export const GET_READY: Steps = [preflight, checksBeforeCordon, planWriter, useAnotherMember, cordon, switchover];

/** If any of these fails, the old file goes back. */
export const CHANGE: Steps = [
  keepCopy,
  writeDropIn,
  runWriter,
  restart,
  staysUp,
  whileUp(controlPlaneBack),
  whileUp(inForce),
];

/** So it does if k3s crashes as late as this. */
export const SETTLE: Steps = [uncordon, ...HEALTH_GATE.map(whileUp), dropCopy, unmark];

/** For a node that already runs with what the file says. */
export const RECORD: Steps = [writeDropIn];
