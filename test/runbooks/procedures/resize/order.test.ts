// How many plans the preflight makes to find Terraform's dependencies, on the simulation.
import { expect, test, vi } from 'vitest';
import { reviewResizes } from '../../../../runbooks/procedures/resize/review.js';
import { scenario } from '../../../../simulation/scenario.js';
import { CP, NEXT_WORKER, WORKER } from '../../../simulation/support.js';
import { simulatedSession } from '../../../support/simulated-session.js';

test.each<[string, string[], string[], number]>([
  ['no targeted plan if one block has all the changes', [WORKER, NEXT_WORKER], [], 0],
  ['one targeted plan per block if two have changes', [WORKER, NEXT_WORKER, CP], [], 2],
  ['one targeted plan if the other block is not selected', [WORKER, CP], [WORKER], 1],
])('the preflight makes %s', async (_, pending, names, expected) => {
  await scenario({ layout: 'hcl' }, async ({ operator }) => {
    for (const name of pending) operator.copy.setType(name, 'cax21');
    const { session } = simulatedSession(operator);
    const real = await session.project.terraform();
    const plan = vi.fn(real.plan);
    const project = { ...session.project, terraform: async () => ({ ...real, plan }) };
    await reviewResizes({ ...session, project }, { names });
    expect(plan.mock.calls.filter(([scope]) => scope?.target)).toHaveLength(expected);
  });
});
