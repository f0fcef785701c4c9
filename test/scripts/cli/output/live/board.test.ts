import { expect, test } from 'vitest';
import { MINUTE } from '../../../../../model/util/duration.js';
import type { NodeResult } from '../../../../../runbooks/engine/events.js';
import { Board } from '../../../../../scripts/cli/output/live/board.js';
import { planOf } from '../../../../support/runs.js';

/** Each finished node took four minutes, and the next has been draining for one. */
function draw(
  nodes: number,
  finished: number,
  { columns = 80, rows = 24, soak = 0, problem = 'db/postgres-1 is held' } = {},
) {
  const board = new Board(soak);
  board.hear({ type: 'planned', plan: planOf(nodes) }, 0);
  for (let index = 0; index <= finished; index++) {
    const [node, now] = [`prod-worker-nbg1-${index}`, index * 4 * MINUTE];
    board.hear({ type: 'node-started', node, position: index + 1, of: nodes }, now);
    if (index < finished) board.hear({ type: 'node-finished', result: { node } as NodeResult }, now + 4 * MINUTE);
    else {
      board.hear({ type: 'step-started', node, step: 'drain' }, now);
      board.hear({ type: 'step-waiting', node, step: 'drain', problem, answered: true, limitMs: 10 * MINUTE }, now);
    }
  }
  return board.lines((finished * 4 + 1) * MINUTE, { columns, rows }).map(({ text }) => text);
}

test('shows each node, the step, the wait and the time left', () => {
  expect(draw(3, 1)).toEqual([
    '1 of 3 done, 5m so far, about 7m left',
    '✓ prod-worker-nbg1-0  cax11 → cax21  4m',
    '› prod-worker-nbg1-1  cax11 → cax21  1m',
    '  ⠋ drain  1m of 10m',
    '    waiting: db/postgres-1 is held',
    '· prod-worker-nbg1-2  cax11 → cax21',
  ]);
});

test('guesses nothing before a node has finished, and counts the soaks after', () => {
  expect(draw(3, 0)[0]).toBe('0 of 3 done, 1m so far');
  expect(draw(3, 1, { soak: 10 * MINUTE })[0]).toContain('about 17m left');
});

test('counts the nodes of a wave as one turn', () => {
  const board = new Board(0);
  const plan = planOf(9);
  const [first = '', ...others] = plan.nodes.map(({ node }) => node);
  board.hear({ type: 'planned', plan: { ...plan, waves: [[first], others.slice(0, 4), others.slice(4)] } }, 0);
  board.hear({ type: 'node-started', node: first, position: 1, of: 9 }, 0);
  board.hear({ type: 'node-finished', result: { node: first } as NodeResult }, 4 * MINUTE);
  for (const node of others.slice(0, 4)) board.hear({ type: 'node-started', node, position: 2, of: 9 }, 4 * MINUTE);
  expect(board.lines(5 * MINUTE, { columns: 80, rows: 24 })[0]?.text).toBe('1 of 9 done, 5m so far, about 7m left');
});

test('of many nodes, shows those around the current one', () => {
  const lines = draw(100, 50);
  expect([lines.length, lines[1], lines.at(-1)]).toEqual([12, '✓ 47 more', '· 46 more']);
});

test.each([
  [80, 24],
  [40, 10],
  [20, 6],
  [1, 1],
])('fits %i by %i, whatever the cluster says', (columns, rows) => {
  const lines = draw(100, 50, { columns, rows, problem: `\x1b[2J\n${'pod is held; '.repeat(50)}` });
  expect(lines.length).toBeLessThan(rows);
  expect(lines.filter((line) => line.length >= columns || /\p{Cc}/u.test(line))).toEqual([]);
  if (rows > 1) expect(lines.join('\n')).toContain('drain');
});
