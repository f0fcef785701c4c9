import type { Procedure } from '../../engine/procedure.js';
import type { ResizeJob } from './jobs.js';
import { resizePhases } from './phases.js';
import { resumedOutage } from './resumed-outage.js';
import { reviewResizes } from './review.js';
import { nextWave } from './waves.js';

/** Every pending resize, one node or one wave of workers at a time. */
export const apply: Procedure<ResizeJob> = {
  command: 'apply',
  purpose: 'resizes',
  leaves: 'sized',
  runsHooks: true,
  review: ({ session, request }) => reviewResizes(session, request),
  nextWave,
  phases: resizePhases,
  resultOf: resumedOutage,
};
