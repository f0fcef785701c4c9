import { expect, test, vi } from 'vitest';
import type { Kubernetes } from '../../../clients/kubernetes/port.js';
import { Unreachable } from '../../../model/util/errors.js';
import { Heartbeats } from '../../../runbooks/engine/heartbeats.js';
import { portWith, TestClock } from '../../support/ports.js';
import { sessionWith } from '../../support/session.js';

test.each([
  ['renews and answers', ['1', '2'], 10_000, true, true],
  ['answers, but does not renew', ['1', '1'], 10_000, true, false],
  ['answers, and may have renewed only long ago', ['1', '2'], 31_000, true, false],
  ['renews, but does not answer', ['1', '2'], 10_000, false, false],
])('a kubelet that %s', async (_, renewals, waitMs, answers, expected) => {
  const clock = new TestClock();
  const configz = vi.fn(async () => (answers ? {} : Promise.reject(new Unreachable('No answer.'))));
  const nodeLease = async () => ({ spec: { renewTime: renewals.length > 1 ? renewals.shift() : renewals[0] } });
  const kubernetes = portWith<Kubernetes>({ configz, nodeLease } as object);
  const heartbeats = new Heartbeats(sessionWith({}, { clock, kubernetes }).session);
  await heartbeats.listen('a');
  clock.advance(waitMs);
  expect([await heartbeats.renewsAndAnswers('a'), await heartbeats.renewsAndAnswers('a')]).toEqual([
    expected,
    expected,
  ]);
  if (!answers) expect(configz).toHaveBeenCalledOnce();
});
