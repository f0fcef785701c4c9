import { expect, test } from 'vitest';
import { tallyFates } from '../../../model/run/fate.js';

const turn = (fate: string, node: string, successor?: string) => ({ fate, node, successor });

test('a count that was recreated around a spare is told as the nodes that were replaced', () => {
  const turns = [
    turn('replaced', 'w0', 'w2'),
    turn('added', 'w0', 'w0'),
    turn('retired', 'w1'),
    turn('added', 'w1', 'w1'),
    turn('retired', 'w2'),
  ];
  expect(tallyFates(turns)).toBe('2 nodes replaced');
});

test('an addition and a removal that have nothing to do with each other are told apart', () => {
  expect(tallyFates([turn('added', 'big/0', 'big-0'), turn('retired', 'w1')])).toBe('1 node added and 1 node retired');
});
