// The next node's first plan, which is made during the health gate.
import { expect, test, vi } from 'vitest';
import type { RunEvent } from '../../runbooks/engine/events.js';
import type { Command } from '../../simulation/record.js';
import type { Cast } from '../../simulation/scenario.js';
import { done, IN_SERVICE, MINUTE, NEXT_WORKER, nodeNow, tell, WORKER } from './support.js';

function resizeBoth({ operator }: Cast, more: Partial<Command> = {}) {
  if (!more.to) for (const name of [WORKER, NEXT_WORKER]) operator.copy.setType(name, 'cax21');
  return operator.start({ name: 'apply', nodes: [WORKER, NEXT_WORKER], ...more });
}

/** The plan steps that made no plan of their own. */
const plannedAhead = (events: readonly RunEvent[]) =>
  events.flatMap((event) =>
    event.type === 'step-done' && event.step.startsWith('plan and') && event.ms === 0
      ? `${event.node}: ${event.step}`
      : [],
  );

test('only the plan before the next cordon is made ahead', () =>
  tell({}, async (cast) => {
    const run = resizeBoth(cast);
    expect(await run.ended).toMatchObject({ exit: 0 });
    expect(plannedAhead(run.events)).toEqual([`${NEXT_WORKER}: plan and inspect`]);
  }));

test.each([
  ['an edit', { to: 'cax21' }],
  ['a soak', { soakMs: 1000 }],
  ['the choice of a wave', { maxUnavailable: 2 }],
  ["the operator's checks", { hooks: true }],
])('no plan is made ahead of %s', (_, more) =>
  tell({}, async (cast) => {
    let plansInGate: number | undefined;
    const plan = vi.spyOn(cast.world.terraform, 'plan');
    const run = resizeBoth(cast, more)
      .at('step:workloads healthy', () => plan.mockClear())
      .at('step:unmark', () => (plansInGate = plan.mock.calls.length));
    expect(await run.ended).toMatchObject({ exit: 0 });
    expect(plansInGate).toBe(0);
  }),
);

test('a plan that has aged is made again', () =>
  tell({}, async (cast) => {
    const run = resizeBoth(cast).at('step:record', async () => {
      cast.world.etcd.isCutOff = true;
      await cast.sleep(MINUTE / 4);
      cast.world.etcd.isCutOff = false;
    });
    expect(await run.ended).toMatchObject({ exit: 0 });
    expect(plannedAhead(run.events)).toEqual([]);
  }));

const retype = ({ operator }: Cast) => operator.copy.setType(NEXT_WORKER, 'cax31');

test.each([
  ['is refused', retype],
  ['fails', ({ meddle }: Cast) => meddle('break-configuration', NEXT_WORKER)],
])('if that plan %s, the first node is finished and the next is not cordoned', (_, spoil) =>
  tell({ layout: 'hcl' }, async (cast) => {
    const run = resizeBoth(cast).at('step:workloads healthy', () => spoil(cast));
    expect(await run.ended).toMatchObject({ exit: 1 });
    expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, type: 'cax21' });
    expect(done(cast, 'cordon')).toEqual([WORKER]);
  }),
);

test('an edit that comes just after the plan is refused before the shutdown', () =>
  tell({ layout: 'hcl' }, async (cast) => {
    const run = resizeBoth(cast).at('step:record', () => retype(cast));
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('is refused') });
    expect(done(cast, 'cordon')).toEqual([WORKER, NEXT_WORKER]);
    expect(done(cast, 'shutdown')).toEqual([WORKER]);
    expect(nodeNow(cast, NEXT_WORKER)).toMatchObject({ ...IN_SERVICE, type: 'cax11' });
  }));
