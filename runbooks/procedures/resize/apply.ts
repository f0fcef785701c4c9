import type { Procedure } from '../../engine/procedure.js';
import type { ResizeJob } from './jobs.js';
import { resizePhases } from './phases.js';
import { reviewResizes } from './review.js';

/** Every pending resize, one node at a time. */
export const apply: Procedure<ResizeJob> = {
  command: 'apply',
  purpose: 'resizes',
  leaves: 'sized',
  runsHooks: true,
  review: ({ session, request }) => reviewResizes(session, request),
  phases: resizePhases,
};
