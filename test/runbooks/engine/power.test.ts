import { expect, test } from 'vitest';
import { Unreachable } from '../../../model/util/errors.js';
import { keptOn } from '../../../runbooks/engine/power.js';
import { runSteps, type Step } from '../../../runbooks/engine/runner.js';
import { unstoppable } from '../../../runbooks/engine/session.js';
import { readBareFleet } from '../../../runbooks/fleet/read.js';
import { scenario } from '../../../simulation/scenario.js';
import { done, MINUTE, WORKER } from '../../simulation/support.js';
import { workIn } from '../../support/session.js';
import { simulatedSession } from '../../support/simulated-session.js';

test.each([
  ['off', 1],
  ['running', 0],
])('a server that is %s while we wait for its guest is started %d times', async (status, times) => {
  expect.assertions(2);
  await scenario({}, async (cast) => {
    const { session } = simulatedSession(cast.operator);
    const fleet = await readBareFleet(session);
    const work = workIn(session, { target: fleet.nodes[0]!, outage: 'return' }, fleet);
    if (status === 'off') await cast.meddle('stop-server', WORKER);
    await cast.sleep(MINUTE);

    const guest: Step = { name: 'guest', limit: 'boot', check: () => Promise.reject(new Unreachable('no SSH')) };
    await expect(runSteps([keptOn(work, work.node, guest)], unstoppable(session))).rejects.toThrow('no SSH');
    expect(done(cast, 'poweron')).toEqual(Array(times).fill(WORKER));
  });
});
