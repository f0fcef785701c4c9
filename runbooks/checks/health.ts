import { refusal } from '../../model/consent/concern.js';
import { healthProblems } from '../../model/rules/health.js';
import { initialHealthConcerns } from '../../model/rules/initial-health.js';
import { listed } from '../../model/util/text.js';
import { nodeToAbort } from '../engine/soak.js';
import { readOwners } from '../fleet/pod-owners.js';
import { type Check, powerCycled, resumed, takenDown } from './check.js';

/** Reports what is already unhealthy, which the health gate will not wait for. */
export const initialHealth: Check = {
  at: ['plan'],
  run({ fleet, outage }) {
    if (takenDown(outage).length === 0) return [];
    return initialHealthConcerns(fleet.view, {
      resumed: resumed(outage)?.target.nodeName,
      drains: powerCycled(outage).length > 0,
    });
  },
};

/** Trouble that showed after an earlier run's last node must not become this run's baseline. */
export const lastSoak: Check = {
  at: ['plan'],
  async run({ session, fleet, outage }) {
    const { soak } = fleet.journal;
    if (!soak || takenDown(outage).length === 0 || resumed(outage)) return [];
    const owners = await readOwners(session.kubernetes, fleet.view, soak.baseline);
    const problems = healthProblems(fleet.view, soak.baseline, [], owners);
    if (problems.length === 0) return [];
    const message = `The cluster has been worse since the work on ${soak.node} than it was before: ${listed(problems)}.`;
    return [
      refusal(
        'soak-failed',
        message,
        `Repair that. If that is expected, run "k3s-rescale abort ${nodeToAbort(soak, fleet)}" first.`,
      ),
    ];
  },
};
