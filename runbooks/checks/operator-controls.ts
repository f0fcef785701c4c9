import { refusal } from '../../model/consent/concern.js';
import { beginsOutage } from '../engine/procedure.js';
import { runOperatorChecks } from '../operator/hooks.js';
import { windowConcerns } from '../operator/window.js';
import { type Check, resumed } from './check.js';

/** The maintenance window and the operator's own checks. Neither stops a node that is already out from coming back. */
export const operatorControls: Check = {
  at: ['plan'],
  async run({ session, outage }) {
    const jobs = resumed(outage) ? [] : outage.filter(beginsOutage);
    if (!jobs[0]) return [];
    const failed = (await runOperatorChecks(session, jobs[0].target))
      .filter(({ ok }) => !ok)
      .map(({ summary }) =>
        refusal('check-failed', `Your check ${summary}`, 'Repair what it checks, then run this again.'),
      );
    return [...windowConcerns(session.settings, jobs.length, session.clock.date()), ...failed];
  },
};
