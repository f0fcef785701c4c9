import { describe, expect, test } from 'vitest';
import type { Command } from '../../simulation/record.js';
import { done, IN_SERVICE, MINUTE, NEXT_WORKER, nodeNow, outcomeOf, resize, tell, WORKER } from './support.js';

const nodes = [WORKER, NEXT_WORKER];
const COMMANDS: Command[] = [resize(...nodes), { name: 'kubelet apply', nodes }];

describe.each(COMMANDS.map((command) => ({ ...command, soakMs: MINUTE })))('$name with a soak', (command) => {
  test.each(['operator', 'colleague'] as const)(
    "the %s's rerun remembers what the soak found, until it is mended",
    (who) =>
      tell({}, async (cast) => {
        const run = cast.operator
          .start(command)
          .at('step:unmark', () => cast.sleep(20_000).then(() => cast.meddle('degrade-workload', WORKER)));
        expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('shop/mail') });
        expect(outcomeOf(await cast[who].run(command))).toMatchObject({
          exit: 1,
          said: expect.stringContaining('shop/mail'),
        });
        expect(done(cast, 'cordon')).toEqual([WORKER]);

        for (const app of cast.world.workloads.apps) app.degraded = false;
        cast.world.stage.changed();
        expect(await cast[who].run(command)).toMatchObject({ exit: 0 });
        expect(nodeNow(cast, NEXT_WORKER)).toMatchObject(IN_SERVICE);
      }),
  );

  test('a kill during the soak does not write off what it would have found', () =>
    tell({}, async (cast) => {
      const run = cast.operator.start(command).at('step:unmark', () => cast.sleep(20_000).then(() => run.kill()));
      await run.ended;
      await cast.meddle('degrade-workload', WORKER);
      expect((await cast.operator.run(command)).exit).toBe(1);
      expect(done(cast, 'cordon')).toEqual([WORKER]);
    }));

  test('a kubelet that dies at the very end of the soak stops the next node, although its Node is still Ready', () =>
    tell({}, async (cast) => {
      const run = cast.operator
        .start(command)
        .at('step:unmark', () => cast.sleep(58_000).then(() => cast.meddle('stop-k3s', WORKER)));
      expect((await run.ended).exit).toBe(1);
      expect(done(cast, 'cordon')).toEqual([WORKER]);
    }));
});
