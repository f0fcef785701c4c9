import { describe, expect, test } from 'vitest';
import type { Cast } from '../../simulation/scenario.js';
import { done, MINUTE, outcomeOf, tell, WORKER } from './support.js';

/** As after a kill of release 0.1.0, which wrote no journal. */
async function lose(cast: Cast): Promise<void> {
  cast.operator.copy.setType(WORKER, 'cax21');
  await cast.operator.start({ name: 'apply' }).at('step:apply', (run) => run.kill()).ended;
  await cast.sleep(MINUTE);
  await cast.meddle('delete-node', WORKER);
  await cast.meddle('remove-journal', WORKER);
}

describe.each(['hcl', 'cluster.yaml'] as const)('a server that is off, with no Node and no record (%s)', (layout) => {
  test('keeps apply from saying that there is nothing to do', () =>
    tell({ layout }, async (cast) => {
      await lose(cast);
      expect(outcomeOf(await cast.operator.run({ name: 'apply' }))).toEqual({
        exit: 1,
        said: expect.stringContaining(`${WORKER} cannot be resized`),
      });
      expect(done(cast, 'poweron')).toEqual([]);
    }));

  test('is explained to whoever names it', () =>
    tell({ layout }, async (cast) => {
      await lose(cast);
      const { message } = await cast.operator.run({ name: 'abort', nodes: [WORKER] });
      expect(message).toContain(`Server ${WORKER} is off, has no Node, and was marked by no run. Start it`);
    }));
});
