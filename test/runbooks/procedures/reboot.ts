import { runChecks } from '../../../runbooks/checks/list.js';
import { shutDown } from '../../../runbooks/engine/power.js';
import type { Job, Phase, Procedure } from '../../../runbooks/engine/procedure.js';
import { holdNode, RERUN } from '../../../runbooks/engine/way-back.js';
import { readFleetWithoutPlan } from '../../../runbooks/fleet/read.js';
import { selectNodes } from '../../../runbooks/fleet/select.js';
import { drain, switchover, volumesDetached } from '../../../runbooks/steps/drain.js';
import { giveBack, returnToService } from '../../../runbooks/steps/give-back.js';
import { cordon } from '../../../runbooks/steps/marking.js';
import { lastLook, preflight, snapshot, useAnotherMember } from '../../../runbooks/steps/take-out.js';

/** Power-cycles the selected nodes, one at a time. */
export const reboot: Procedure = {
  command: 'reboot',
  leaves: 'serving',
  async review({ session, request }) {
    const fleet = await readFleetWithoutPlan(session);
    const jobs = selectNodes(fleet, request).map((target): Job => {
      const outage = target.server.status === 'off' ? 'return' : 'power-cycle';
      return { target, outage, resumes: target.marker?.command === 'reboot' };
    });
    // What a killed run left comes first.
    jobs.sort((a, b) => Number(b.resumes) - Number(a.resumes));
    const concerns = await runChecks('plan', { session, request, fleet, outage: jobs });
    return { fleet, jobs, concerns, question: `Reboot ${jobs.map(({ target }) => target.name).join(', ')}?` };
  },
  phases(work, { outage }) {
    const comeBack = returnToService(work, { hooks: false });
    if (outage === 'return') return comeBack;
    const takeOut = [preflight, snapshot, useAnotherMember, cordon, switchover, drain, volumesDetached, lastLook];
    const wayBack: Phase['wayBack'] = (error) =>
      work.node.marker?.shutdownAsked
        ? holdNode(work, error)
        : { steps: giveBack(work, { hooks: false }), advice: RERUN };
    return [
      { steps: takeOut.map((step) => step(work)), stoppable: true, wayBack },
      { steps: [shutDown(work, work.node)], stoppable: false, wayBack },
      ...comeBack,
    ];
  },
};
