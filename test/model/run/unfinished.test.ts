import { expect, test } from 'vitest';
import { parseRunLog } from '../../../model/run/log.js';
import { unfinishedInLogs } from '../../../model/run/unfinished.js';
import { logText } from '../../support/runs.js';

const [failed, done, refused] = (['failed', 'done', 'refused'] as const).map((name) =>
  parseRunLog(logText(name), name),
);

test('a node that a run cordoned is unfinished until a later run unmarks it', () => {
  expect(unfinishedInLogs([failed!, refused!])).toMatchObject([
    { node: 'lab-worker-nbg1-1', from: 'cax11', to: 'cax21', snapshot: expect.stringMatching(/^pre-cax21/) },
  ]);
  expect(unfinishedInLogs([failed!, refused!, done!])).toEqual([]);
});
