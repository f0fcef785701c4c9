import { expect, test } from 'vitest';
import { tell, WORKER } from '../../../simulation/support.js';

test('the cluster is reviewed only once kured has finished', async () => {
  const { entries } = await tell({ maintenance: true }, async ({ operator, meddle }) => {
    await meddle('edit-kubelet', WORKER);
    const [, ending] = await Promise.all([meddle('kured-reboot', WORKER), operator.run({ name: 'kubelet apply' })]);
    expect(ending).toMatchObject({ exit: 0 });
  });
  const order = entries.flatMap((entry) => {
    if (entry.kind === 'event') return entry.text;
    return entry.kind === 'step' && entry.state === 'started' ? entry.step : [];
  });
  const expected = ['is taken by kured', 'lock', 'look for an unfinished run', 'is let go by kured', 'plan'];
  expect([...new Set(order)].filter((name) => expected.includes(name))).toEqual(expected);
});
