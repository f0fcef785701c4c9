import { expect, test } from 'vitest';
import { done, NEXT_WORKER, resize, tell, WORKER } from './support.js';

test.each(['step:cordon', 'step:drain'])('a hold on kured that is removed at %s is put back', (at) =>
  tell({ maintenance: true }, async (cast) => {
    const run = cast.operator.start(resize(WORKER)).at(at, () => cast.meddle('remove-hold', WORKER));
    run.at('step:power on', () => cast.meddle('kured-reboot', NEXT_WORKER));
    expect((await run.ended).exit).toBe(0);
    expect(done(cast, 'shutdown')).toEqual([WORKER]);
  }),
);

test('a reboot that kured has begun between two nodes is waited for', () =>
  tell({ maintenance: true }, async (cast) => {
    const run = cast.operator.start(resize(WORKER, NEXT_WORKER)).at('step:unmark', () => {
      void cast.meddle('remove-hold', WORKER);
      void cast.meddle('kured-reboot', NEXT_WORKER);
    });
    expect((await run.ended).exit).toBe(0);
    expect(done(cast, 'shutdown')).toEqual([WORKER, NEXT_WORKER]);
  }));
