// Shows that the simulation can fail: without any one check of the guard or of the verdict, it must find a violation.
import { parseArgs } from 'node:util';
import { CONDITIONS } from '../runbooks/engine/guard-conditions.js';
import { CRITERIA } from '../runbooks/engine/verdict-criteria.js';
import { playBatch } from './batch.js';
import type { Violation } from './checker/story.js';
import { AIMED } from './history/aimed.js';
import { play } from './history/play.js';
import { wholeNumber } from './options.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { histories: { type: 'string', default: '10000' }, seed: { type: 'string', default: '1' } },
});
const histories = wholeNumber('histories', values.histories, 1);
const firstSeed = wholeNumber('seed', values.seed, 0);

const lists: Record<string, Record<string, unknown>> = { guard: CONDITIONS, verdict: CRITERIA };
for (const [title, checks] of Object.entries(lists)) {
  for (const name of Object.keys(checks)) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    const kill = await firstKill(checks, name);
    process.stdout.write(`Without "${name}" in the ${title}: ${kill ?? `SURVIVES ${histories} histories`}\n`);
    if (kill === undefined) process.exitCode = 1;
  }
}

/** A violation counts only if the history passes with the check in place. */
async function firstKill(checks: Record<string, unknown>, name: string): Promise<string | undefined> {
  const original = checks[name];
  for (const [label, tell] of historiesFor(name)) {
    checks[name] = () => [];
    const [violation] = await tell();
    checks[name] = original;
    if (violation && (await tell()).length === 0) return `${label} breaks ${violation.rule}: ${violation.message}`;
  }
  return undefined;
}

function* historiesFor(name: string): Generator<[string, () => Promise<readonly Omit<Violation, 'entry'>[]>]> {
  const aimed = AIMED[name];
  if (aimed) yield ['a written history', async () => (await play(aimed)).violations];
  for (let seed = firstSeed; seed < firstSeed + histories; seed++)
    yield [`seed ${seed}`, async () => (await playBatch(seed, 1)).findings];
}
