import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import { type Batch, explain, type Finding, playBatch, type Tally } from './batch.js';
import { wholeNumber } from './options.js';

const BATCH_SIZE = 100;
const BATCHES_PER_LINE = 50;
const SEEDS_SHOWN = 8;

const { values } = parseArgs({
  options: {
    histories: { type: 'string', default: '100000' },
    seed: { type: 'string', default: '1' },
    workers: { type: 'string', default: String(availableParallelism()) },
    verbose: { type: 'boolean', default: false },
  },
});
const histories = wholeNumber('histories', values.histories, 1);
const firstSeed = wholeNumber('seed', values.seed, 0);
const workers = Math.min(wholeNumber('workers', values.workers, 1), Math.ceil(histories / BATCH_SIZE));

const started = performance.now();
const batches: Batch[] = [];
let nextSeed = firstSeed;
await Promise.all(Array.from({ length: workers }, work));
const seconds = Math.round((performance.now() - started) / 1000);

const findings = batches.flatMap((batch) => batch.findings).sort((a, b) => a.seed - b.seed);
for (const rule of new Set(findings.map((finding) => finding.rule))) {
  await report(findings.filter((finding) => finding.rule === rule));
}
printTally(batches.map(({ tally }) => tally));
const outcome = findings.length === 0 ? 'no violation' : `${findings.length} with a violation`;
print(`${histories} histories from seed ${firstSeed} in ${seconds}s: ${outcome}.`);
process.exitCode = findings.length === 0 ? 0 : 1;

async function work(): Promise<void> {
  const worker = workers > 1 ? new Worker(new URL('worker.js', import.meta.url)) : undefined;
  while (nextSeed < firstSeed + histories) {
    const [first, count] = [nextSeed, Math.min(BATCH_SIZE, firstSeed + histories - nextSeed)];
    nextSeed += count;
    worker?.postMessage([first, count]);
    const batch = worker ? ((await once(worker, 'message'))[0] as Batch) : await playBatch(first, count);
    for (const { seed, rule } of batch.findings) process.stderr.write(`Seed ${seed} breaks ${rule}.\n`);
    if (batches.push(batch) % BATCHES_PER_LINE === 0)
      process.stderr.write(`Played ${Math.min(batches.length * BATCH_SIZE, histories)} of ${histories}.\n`);
  }
  await worker?.terminate();
}

async function report([first, ...others]: readonly Finding[]): Promise<void> {
  if (!first) return;
  print(await explain(first, values));
  const seeds = others.slice(0, SEEDS_SHOWN).map(({ seed }) => seed);
  if (seeds.length > 0)
    print(`${others.length} more histories break ${first.rule}, such as seeds ${seeds.join(', ')}.`);
  print(`To see it again: npm run simulate -- --seed ${first.seed} --histories 1 --verbose\n`);
}

function printTally(tallies: readonly Tally[]): void {
  const keys = [...new Set(tallies.flatMap((tally) => Object.keys(tally)))].sort();
  for (const group of ['command', 'disturbance', 'act', 'outcome']) {
    const counts = keys
      .filter((key) => key.startsWith(`${group}/`))
      .map((key) => `${key.slice(group.length + 1)} ${tallies.reduce((sum, tally) => sum + (tally[key] ?? 0), 0)}`);
    print(`${group}s: ${counts.join(', ') || 'none'}`);
  }
}

function print(text: string): void {
  process.stdout.write(`${text}\n`);
}
