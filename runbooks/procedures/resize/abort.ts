import { apiIsReady } from '../../../clients/kubernetes/port.js';
import type { Procedure } from '../../engine/procedure.js';
import { handBackPhases, reviewHandBack } from './hand-back.js';
import type { ResizeJob } from './jobs.js';
import { resumedOutage } from './resumed-outage.js';

/** The node returns to service at whatever type its server has. The configuration is left as it is. */
export const abort: Procedure<ResizeJob> = {
  command: 'abort',
  purpose: 'gives up',
  leaves: 'sized',
  async review(run) {
    const review = await reviewHandBack(run);
    const target = review.jobs[0]?.target;
    const owner = (await run.procedures()).find(({ command }) => command === target?.marker?.command);
    const instead = target && (await owner?.abandon?.(run, review.fleet, target));
    return instead ? { ...review, jobs: [], ...instead } : review;
  },
  phases: (work) => handBackPhases(work, { asItIs: true }),
  resultOf: resumedOutage,
  async rescue(run) {
    if (await apiIsReady(run.session.kubernetes)) return;
    for (const other of await run.procedures()) if (other !== abort) await other.rescue?.(run);
  },
};
