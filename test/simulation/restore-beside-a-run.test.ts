import { expect, test } from 'vitest';
import type { Ending } from '../../simulation/record.js';
import { done, IN_SERVICE, MINUTE, nodeNow, resize, tell, WORKER } from './support.js';

test.each(['step:upload the snapshot', 'step:stop k3s'])(
  'a restore that is paused at %s does not stop k3s under a run that has begun meanwhile',
  (moment) =>
    tell({}, async (cast) => {
      await cast.operator.run({ name: 'snapshot' });
      let rival: Promise<Ending> | undefined;
      const restore = cast.operator.start({ name: 'restore' }).at(moment, () => {
        restore.pause(0.5 * MINUTE);
        rival = cast.colleague.run(resize(WORKER));
      });
      expect(await restore.ended).toMatchObject({
        exit: 1,
        message: expect.stringMatching(/Another run holds the lock[^]*k3s was not stopped/),
      });
      expect(await rival).toMatchObject({ exit: 0 });
      expect(done(cast, 'stop-k3s')).toEqual([]);
      expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, type: 'cax21' });
    }),
);
