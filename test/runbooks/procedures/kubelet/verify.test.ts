import { expect, test } from 'vitest';
import { settingsSchema } from '../../../../model/settings/settings.js';
import { Failure } from '../../../../model/util/errors.js';
import { type Findings, keepLooking } from '../../../../runbooks/procedures/kubelet/verify.js';
import { TestClock } from '../../../support/ports.js';

const WELL: Findings = { nodes: [], regressions: [], known: [], silences: [] };
const SILENT = { ...WELL, silences: ['no answer'] };
const KILLED: Findings = { ...WELL, regressions: [{ kind: 'oom-kill', id: '1', node: 'a', message: 'killed' }] };
const FOREVER = 3_600_000;

/** The last look repeats. */
function watch(looks: (Findings | Error)[], lengthMs: number, answer: string, signal = new AbortController().signal) {
  const settings = settingsSchema.parse({ timeouts: { poll: '1ms', answer } });
  const look = async () => {
    const next = looks.length > 1 ? looks.shift()! : looks[0]!;
    if (next instanceof Error) throw next;
    return next;
  };
  return keepLooking({ settings, signal, emit: () => {}, clock: new TestClock() }, look, { lengthMs, intervalMs: 1 });
}

test('one look waits out a gap, and passes', async () => {
  expect(await watch([SILENT, SILENT, WELL], 0, '1h')).toMatchObject({ passed: true, gaps: [{ reason: 'no answer' }] });
});

test('a watch counts each gap, and ends at the first regression', async () => {
  const result = await watch([WELL, SILENT, SILENT, WELL, SILENT, KILLED, WELL], FOREVER, '1h');
  expect(result).toMatchObject({ passed: false, interrupted: false, regressions: KILLED.regressions });
  expect(result.gaps).toHaveLength(2);
});

test('a watch that ends in a gap, or early, has not passed', async () => {
  expect(await watch([SILENT], 5, '5ms')).toMatchObject({ passed: false, interrupted: false });
  expect(await watch([WELL], FOREVER, '1h', AbortSignal.abort())).toMatchObject({ passed: false, interrupted: true });
});

test('a forbidden request fails the watch at its first look, and counts as a gap at a later one', async () => {
  const forbidden = new Failure('forbidden');
  await expect(watch([forbidden, WELL], FOREVER, '1h')).rejects.toBe(forbidden);
  expect((await watch([WELL, forbidden, KILLED], FOREVER, '1h')).gaps).toMatchObject([{ reason: 'forbidden' }]);
});
