import { expect, test, vi } from 'vitest';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import type { RunEvent } from '../../../runbooks/engine/events.js';
import { done, missing, runSteps, waiting, type Look, type Step } from '../../../runbooks/engine/runner.js';

const { timeouts } = settingsSchema.parse({ timeouts: { poll: '1ms', settle: '1ms', drain: '0' } });

/** A check that gives each look in turn, and the last for ever. */
function seeing(...looks: (Look | Error)[]) {
  return vi.fn(() => {
    const look = looks.length > 1 ? looks.shift()! : looks[0];
    if (look instanceof Error) throw look;
    return look;
  });
}

async function run(step: Partial<Step<null>> & Pick<Step<null>, 'check'>, signal?: AbortSignal) {
  const events: RunEvent[] = [];
  const options = { timeouts, emit: (event: RunEvent) => events.push(event), node: 'w-1', signal };
  await runSteps([{ name: 'step', limit: 'boot', ...step }], null, options);
  return events;
}

test('what is already so is not done again', async () => {
  const act = vi.fn();
  await run({ check: seeing(done()), act });
  expect(act).not.toHaveBeenCalled();
});

test('an act runs once, and the step ends only when the check agrees', async () => {
  const act = vi.fn();
  const check = seeing(waiting('busy'), missing('on'), missing('on'), missing('on'), done());
  const events = await run({ check, act });
  expect(act).toHaveBeenCalledTimes(1);
  expect(check).toHaveBeenCalledTimes(5);
  expect(events.flatMap((event) => (event.type === 'step-waiting' ? [event.problem] : []))).toEqual(['busy', 'on']);
});

test('an act whose reply was lost is repeated only if the check still asks for it', async () => {
  const lost = () => vi.fn().mockRejectedValueOnce(new Unreachable('lost'));
  const [tookEffect, didNot] = [lost(), lost()];
  await run({ check: seeing(missing('on'), done()), act: tookEffect });
  await run({ check: seeing(missing('on'), missing('on'), done()), act: didNot });
  expect([tookEffect.mock.calls.length, didNot.mock.calls.length]).toEqual([1, 2]);
});

test('a bad answer and a missing one both start the count of passes again', async () => {
  const check = seeing(done(), done(), waiting('flap'), done(), done(), new Unreachable('gone'), done());
  await run({ check, passes: 3 });
  expect(check).toHaveBeenCalledTimes(9);
});

test('"not so" and "could not ask" are different timeouts', async () => {
  await expect(run({ limit: 'drain', check: seeing(waiting('2 pods left')) })).rejects.toMatchObject({
    answered: true,
    message: 'w-1: step "step" did not pass in 0s (timeouts.drain): 2 pods left',
  });
  await expect(run({ limit: 'drain', check: seeing(new Unreachable('refused')) })).rejects.toMatchObject({
    answered: false,
    message: 'w-1: step "step" got no answer in 0s (timeouts.drain): refused',
  });
});

test('any other error ends the step at once', async () => {
  const check = seeing(new Failure('forbidden'), done());
  await expect(run({ check })).rejects.toThrow('forbidden');
});

test('a stop that comes during a check prevents the act', async () => {
  const stop = new AbortController();
  const act = vi.fn();
  const check = () => (stop.abort(new Failure('stopped')), missing('on'));
  await expect(run({ check, act }, stop.signal)).rejects.toThrow('stopped');
  expect(act).not.toHaveBeenCalled();
});
