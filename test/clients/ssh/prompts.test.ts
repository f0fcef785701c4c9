import { expect, test, vi } from 'vitest';
import { Prompts } from '../../../clients/ssh/prompts.js';

const PIN = "Enter PIN for 'card': ";

test.for([
  ['in', '1234'],
  ['refused', ''],
] as const)('a second login waits for the first, and after "%s" is given "%s"', async ([outcome, given]) => {
  const ask = vi.fn(async () => '1234');
  const prompts = new Prompts(ask);
  const [first, second] = [prompts.interview(), prompts.interview()];
  const [one, other] = [first.answer(PIN), second.answer(PIN)];
  expect(await one).toBe('1234');
  first.end(outcome);
  expect(await other).toBe(given);
  expect(ask.mock.calls).toEqual([["'card' (its PIN)"]]);
});

test.for(['Are you sure you want to continue connecting (yes/no)? ', "root@bastion's password: "])(
  'the question "%s" is not passed on to the user',
  async (question) => {
    expect(await new Prompts(() => expect.unreachable()).interview().answer(question)).toBe('');
  },
);
