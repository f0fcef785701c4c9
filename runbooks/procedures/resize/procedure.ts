import { afterUncordonHooks, beforeDrainHooks, checksBeforeCordon } from '../../operator/steps.js';
import { HEALTH_GATE } from '../../health-gate.js';
import { uncordon, unmark } from '../../marking.js';
import { keptOn, powerOn } from '../../power.js';
import type { Step } from '../../engine/runner.js';
import { useAnotherMember } from './steps/api-route.js';
import { stillAttached } from './steps/attachments.js';
import { applySavedPlan, stateAgrees } from './steps/change-type.js';
import { drain } from './steps/drain.js';
import { editConfiguration, planAndInspect, preflightAgain, snapshot } from './steps/get-ready.js';
import { cordon, lastLook, shutDown, switchover, volumesDetached } from './steps/take-out.js';
import { controlPlaneBack, diskGrew, guestHardware, nodeBack, remember, typeLabel } from './steps/verify.js';
import type { Turn } from './turn.js';

type Steps = readonly Step<Turn>[];

/** For a checkout that never saw the edit, when the server has its new type already. */
const adoptInConfiguration: Step<Turn> = {
  ...editConfiguration,
  when: (turn) => !turn.job.changesType && editConfiguration.when?.(turn) === true,
};

/** The server is untouched throughout, so the run can stop and go back at any of these. */
export const EMPTY_THE_NODE: Steps = [
  preflightAgain,
  checksBeforeCordon,
  editConfiguration,
  planAndInspect,
  snapshot,
  useAnotherMember,
  cordon,
  beforeDrainHooks,
  switchover,
  drain,
  volumesDetached,
  { ...planAndInspect, name: 'plan and inspect again' },
  lastLook,
];

export const SHUT_DOWN: Steps = [shutDown];

export const CHANGE_TYPE: Steps = [applySavedPlan];

/** Each layer is held to the server as Hetzner has it, so these serve after a refused change too. */
export const BRING_BACK: Steps = [
  powerOn,
  stillAttached,
  keptOn(guestHardware),
  diskGrew,
  keptOn(controlPlaneBack),
  keptOn(nodeBack),
  uncordon,
];

export const SETTLE: Steps = [
  adoptInConfiguration,
  typeLabel,
  afterUncordonHooks,
  ...HEALTH_GATE,
  stateAgrees,
  remember,
  unmark,
];

/** Mending may restart k3s, so it takes a cordon, but no drain: containers outlive a restart. */
export const BEGIN_MENDING: Steps = [{ ...cordon, when: ({ job }) => job.work === 'mend' }];

export const MEND_QUIETLY: Steps = [editConfiguration, typeLabel, stateAgrees];

/** A resize that goes well, in order. */
export const EVERY_STEP: Steps = [...EMPTY_THE_NODE, ...SHUT_DOWN, ...CHANGE_TYPE, ...BRING_BACK, ...SETTLE];
