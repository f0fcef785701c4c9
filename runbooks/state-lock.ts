import { StateLocked } from '../clients/terraform/failures.js';
import { Failure } from '../model/util/errors.js';
import { done, runSteps, type Step, StepTimeout, waiting } from './engine/runner.js';
import { type Session, unstoppable } from './engine/session.js';

/** Only a plan takes the lock, and a plan for an address that is not there costs nothing else. */
const NO_RESOURCE = 'terraform_data.k3s_rescale_lock_probe';

const lockIsFree: Step<Session> = {
  name: 'see that no apply is at work',
  limit: 'plan',
  async check({ project }) {
    try {
      await (await project.terraform()).plan({ target: NO_RESOURCE, refreshOnly: true });
    } catch (error) {
      if (error instanceof StateLocked) return waiting(error.message);
      if (!(error instanceof Failure)) throw error;
    }
    return done();
  },
};

/**
 * Before a power-on: an apply that found the server running again would cut its power. Neither a Terraform that does
 * not work nor a lock that never comes free keeps the server off.
 */
export async function waitForOtherApplies(session: Session): Promise<void> {
  await runSteps([lockIsFree], session, unstoppable(session)).catch((error: unknown) => {
    if (!(error instanceof StepTimeout)) throw error;
  });
}
