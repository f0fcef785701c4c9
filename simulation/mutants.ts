// Shows that the simulation can fail: without any one check of the guard or of the verdict, it must find a violation.
import { parseArgs } from 'node:util';
import { CONDITIONS } from '../runbooks/engine/guard-conditions.js';
import { CRITERIA } from '../runbooks/engine/verdict-criteria.js';
import { type Finding, playBatch } from './batch.js';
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
    const finding = await firstKill(checks, name);
    const outcome = finding
      ? `seed ${finding.seed} breaks ${finding.rule}: ${finding.message}`
      : `SURVIVES ${histories} histories`;
    process.stdout.write(`Without "${name}" in the ${title}: ${outcome}\n`);
    if (!finding) process.exitCode = 1;
  }
}

/** A history that the whole product fails too says nothing about the check. */
async function firstKill(checks: Record<string, unknown>, name: string): Promise<Finding | undefined> {
  const original = checks[name];
  for (let seed = firstSeed; seed < firstSeed + histories; seed++) {
    checks[name] = () => [];
    const [finding] = (await playBatch(seed, 1)).findings;
    checks[name] = original;
    if (finding && (await playBatch(seed, 1)).findings.length === 0) return finding;
  }
  return undefined;
}
