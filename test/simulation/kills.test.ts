import { describe, expect, test } from 'vitest';
import type { Run } from '../../simulation/operator.js';
import { expectAtRest, expectEmptyPlan, openLedger } from './ledger.js';
import { CP, nodeNow, resize, tell, WORKER } from './support.js';

const SETUP = { database: true, sharedComputer: true };
const STEPS = ['snapshot', 'cordon', 'drain', 'last look', 'shut down', 'apply', 'power on', 'node', 'uncordon'];

/** Long enough for a control plane that was asked to shut down to have stopped answering. */
const TO_RERUN_MS = 5000;

const stepsOf = ({ events }: Run) => events.flatMap((event) => (event.type === 'step-started' ? [event.step] : []));

describe.each([WORKER, CP])('%s is resized once', (node) => {
  /** Each run is killed at the first step that none has been killed at, and the next starts from the other checkout. */
  test('through a kill at every step, one after another', async () => {
    let steps: string[] = [];
    await tell(SETUP, async ({ operator }) => {
      const run = operator.start(resize(node));
      await run.ended;
      steps = [...new Set(stepsOf(run))];
    });

    await tell(SETUP, async (cast) => {
      const ledger = openLedger(cast);
      const operators = [cast.operator, cast.colleague];
      // As both would have it from the same commit.
      for (const { copy } of operators) copy.setType(node, 'cax21');
      const killedAt: string[] = [];
      for (let exit; exit !== 0;) {
        const run = operators[killedAt.length % 2]!.start(resize(node));
        for (const step of steps.filter((name) => !killedAt.includes(name))) {
          run.at(`step:${step}`, () => {
            killedAt.push(step);
            run.kill();
          });
        }
        const ending = await run.ended;
        exit = ending.exit;
        expect(exit, ending.message).toBeOneOf([0, 'killed']);
      }

      expect(killedAt).toEqual(expect.arrayContaining(STEPS));
      expect(await cast.operator.run(resize(node))).toMatchObject({ exit: 0 });
      ledger.expectClean({ typeChanges: 1 });
      expectAtRest(cast);
      expectEmptyPlan(cast);
    });
  });

  test('whichever client call is the last, with its reply never heard', async () => {
    let calls = 0;
    for (let wasKilled = true; wasKilled; calls++) {
      await tell(SETUP, async (cast) => {
        const ledger = openLedger(cast);
        const run = cast.operator.start(resize(node)).at({ at: 'start', skip: calls, side: 'after' }, () => run.kill());
        wasKilled = (await run.ended).exit === 'killed';
        await cast.sleep(TO_RERUN_MS);
        const { exit, message } = await cast.operator.run(resize(node));
        expect(exit, `after call ${calls}: ${message}`).toBe(0);
        ledger.expectClean({ typeChanges: 1 });
        expectAtRest(cast);
        expectEmptyPlan(cast);
      });
    }
    expect(calls).toBeGreaterThan(50);
  });
});

test.each([0, 500, 1000, 1500, 2000, 2500, 3000])(
  'a rerun %i ms after the only control plane was asked to shut down does not leave it off',
  (delayMs) =>
    tell(SETUP, async (cast) => {
      await cast.operator.start(resize(CP)).at({ at: 'shutdown', side: 'after' }, (run) => run.kill()).ended;
      await cast.sleep(delayMs);
      await cast.operator.run(resize(CP));
      expectAtRest(cast);
      expect(nodeNow(cast, CP)?.status).toBe('running');
    }),
);
