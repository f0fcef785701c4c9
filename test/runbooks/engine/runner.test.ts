import { describe, expect, test, vi } from 'vitest';
import { settingsSchema } from '../../../model/settings/settings.js';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import type { RunEvent } from '../../../runbooks/engine/events.js';
import {
  type CheckResult,
  done,
  missing,
  NotYet,
  once,
  type RunnerOptions,
  runSteps,
  type Step,
  waiting,
} from '../../../runbooks/engine/runner.js';
import { LockLost } from '../../../runbooks/exclusion/lock.js';
import { TestClock } from '../../support/ports.js';

const { timeouts } = settingsSchema.parse({ timeouts: { poll: '1s', settle: '1s', boot: '8s', drain: '0' } });

/** A check that gives each look in turn, and the last for ever. */
function seeing(...looks: (CheckResult | Error)[]) {
  return vi.fn(() => {
    const look = looks.length > 1 ? looks.shift()! : looks[0]!;
    if (look instanceof Error) throw look;
    return look;
  });
}

async function run(step: Partial<Step> & Pick<Step, 'check'>, more: Partial<RunnerOptions> = {}) {
  const events: RunEvent[] = [];
  const options = {
    timeouts,
    emit: (event: RunEvent) => events.push(event),
    node: 'w-1',
    clock: new TestClock(),
    ...more,
  };
  await runSteps([{ name: 'step', limit: 'boot', ...step }], options);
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

test.each([
  [300, [0, 1100, 2200]],
  [1500, [0, 1100, 2700]],
])('a read of %i ms before the last pass uses the pause, and never shortens it', async (takesMs, expected) => {
  const clock = new TestClock();
  const starts: number[] = [];
  const check = () => (starts.push(clock.now()), clock.advance(100), done());
  await run({ check, passes: 3, beforeLastPass: async () => clock.advance(takesMs) }, { clock });
  expect(starts).toEqual(expected);
});

test('a slow read before the last pass does not use up the limit', async () => {
  const clock = new TestClock();
  const check = seeing(done(), done(), waiting('flap'), done());
  await run({ check, passes: 3, beforeLastPass: async () => clock.advance(60_000) }, { clock });
  expect(check).toHaveBeenCalledTimes(6);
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
  await expect(run({ check, act }, { signal: stop.signal })).rejects.toThrow('stopped');
  expect(act).not.toHaveBeenCalled();
});

describe('once', () => {
  test('acts one time, and reports what the act returned', async () => {
    const act = vi.fn(async () => 'saved');
    expect((await run(once('save', 'boot', act))).at(-1)).toMatchObject({ type: 'step-done', detail: 'saved' });
    expect(act).toHaveBeenCalledTimes(1);
  });

  test('acts again until an act has come to its end', async () => {
    const act = vi
      .fn(async () => {})
      .mockRejectedValueOnce(new Unreachable('lost'))
      .mockRejectedValueOnce(new NotYet('busy'));
    await run(once('save', 'boot', act));
    expect(act).toHaveBeenCalledTimes(3);
  });
});

test('"not yet" is an answer, and the act is tried until the limit', async () => {
  const act = vi.fn().mockRejectedValue(new NotYet('a pod is on the node'));
  await expect(run({ check: seeing(missing('on')), act })).rejects.toMatchObject({
    answered: true,
    message: 'w-1: step "step" did not pass in 8s (timeouts.boot): a pod is on the node',
  });
  expect(act).toHaveBeenCalledTimes(9);
});

test.each([
  [undefined, [0]],
  [3000, [0, 3000, 6000]],
  [0, [0, 1000, 2000, 3000, 4000, 5000, 6000, 7000]],
])('with repeatAfterMs %s, an act that has no effect is done at %j', async (repeatAfterMs, expected) => {
  const clock = new TestClock();
  const times: number[] = [];
  const act = async () => void expect(times.push(clock.now())).toBeLessThan(100);
  await expect(run({ check: seeing(missing('on')), act, repeatAfterMs }, { clock })).rejects.toThrow('did not pass');
  expect(times).toEqual(expected);
});

describe('an optional step', () => {
  test('fails with only a notice', async () => {
    expect((await run({ optional: true, check: seeing(waiting('slow')) })).slice(-2)).toMatchObject([
      { type: 'step-failed' },
      { type: 'notice', message: expect.stringMatching(/^Not waiting any longer\. .*slow$/) },
    ]);
  });

  test.each([new LockLost('lost'), new TypeError('a bug')])('does not hide %s', async (error) => {
    await expect(run({ optional: true, check: seeing(error) })).rejects.toBe(error);
  });
});

describe('the fence', () => {
  const lost = new LockLost('lost');
  const open = () => ({ beforeLook: vi.fn(), beforeAct: vi.fn(async () => {}) });

  test('is asked before each look, so that it ends a wait', async () => {
    const [fence, check] = [open(), seeing(waiting('busy'))];
    fence.beforeLook.mockImplementation(() => {
      if (check.mock.calls.length === 2) throw lost;
    });
    await expect(run({ check }, { fence })).rejects.toBe(lost);
    expect(check).toHaveBeenCalledTimes(2);
    expect(fence.beforeAct).not.toHaveBeenCalled();
  });

  test('prevents the act', async () => {
    const [fence, act] = [open(), vi.fn()];
    fence.beforeAct.mockRejectedValue(lost);
    await expect(run({ check: seeing(missing('on')), act }, { fence })).rejects.toBe(lost);
    expect(act).not.toHaveBeenCalled();
  });

  test('that gets no answer puts the act off until after another look', async () => {
    const [fence, act] = [open(), vi.fn()];
    fence.beforeAct.mockRejectedValueOnce(new Unreachable('no API'));
    await run({ check: seeing(missing('on'), missing('on'), done()), act }, { fence });
    expect([fence.beforeAct.mock.calls.length, act.mock.calls.length]).toEqual([2, 1]);
  });
});

describe('the cause of a timeout', () => {
  const timeout = 'w-1: step "step" did not pass in 8s (timeouts.boot): no pod';

  test('is asked for once, and ends the message', async () => {
    const explain = vi.fn(() => Promise.resolve(['one', 'two']));
    await expect(run({ check: seeing(waiting('no pod')), explain })).rejects.toMatchObject({
      message: `${timeout}\nKubernetes says:\n  one\n  two`,
    });
    expect(explain).toHaveBeenCalledOnce();
  });

  test('cannot hide the timeout', async () => {
    const explain = () => Promise.reject(new TypeError('broken'));
    await expect(run({ check: seeing(waiting('no pod')), explain })).rejects.toMatchObject({ message: timeout });
  });

  test('is not asked of an API that does not answer', async () => {
    const explain = vi.fn();
    await expect(run({ check: seeing(new Unreachable('silence')), explain })).rejects.toThrow('got no answer');
    expect(explain).not.toHaveBeenCalled();
  });
});
