import { describe, expect, test } from 'vitest';
import type { Operator } from '../../simulation/operator.js';
import type { Cast } from '../../simulation/scenario.js';
import { CP, done, MINUTE, nodeNow, resize, tell, WORKER } from './support.js';

/** The apply has the state lock, and reaches the server a minute and a half later. */
async function killDuringApply({ world, operator }: Cast, node: string): Promise<void> {
  world.terraform.nextDelayMs = 90_000;
  const run = operator.start(resize(node));
  await run.at('apply', () => world.stage.loop.after(1000, () => run.kill())).ended;
}

describe.each([WORKER, CP])('while the apply of a killed run has yet to reach %s', (node) => {
  const reruns: Record<string, (by: Operator) => Promise<unknown>> = {
    'a rerun': (by) => by.run(resize(node)),
    'a rerun that is stopped': (by) => {
      const run = by.start(resize(node));
      by.world.stage.loop.after(30_000, () => run.stop());
      return run.ended;
    },
    'a rerun whose configuration is broken': (by) => {
      by.copy.isBroken = true;
      return by.run(resize(node));
    },
    abort: (by) => by.run({ name: 'abort', nodes: [node] }),
  };

  describe.each(['operator', 'colleague'] as const)('by the %s', (who) => {
    test.each(Object.entries(reruns))('%s does not power it on', (_, rerun) =>
      tell({}, async (cast) => {
        await killDuringApply(cast, node);
        await rerun(cast[who]);
        await cast.sleep(3 * MINUTE);
        expect(done(cast, 'cut')).toEqual([]);
        expect(nodeNow(cast, node)).toMatchObject({ status: 'running', type: 'cax21' });
      }),
    );
  });
});
