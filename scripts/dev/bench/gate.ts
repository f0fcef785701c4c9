import { spawnSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensurePrograms } from '../../../lab/programs/programs.js';
import { printProgress } from '../../cli/output/print.js';
import { largePlan } from './large-plan.js';
import { peakMemory, timeCommands, type Timing } from './measure.js';
import { median, type SectionResult, type Target } from './section.js';

const PLANS = 'test/fixtures/plans/hcloud';
const SMALL = join(PLANS, 'resize-one.json');
const POLICY = 'scripts/dev/bench/resize.rego';
/** Four times the servers may cost this much more per server before the growth counts as worse than linear. */
const LINEAR = 1.25;

const gateArgs = (file: string): string[] => ['dist/scripts/cli/main.js', 'assert-plan', file, '--expect', 'resize'];
const gate = (file: string): string[] => [process.execPath, ...gateArgs(file)];

/** `assert-plan` against conftest, against itself on a smaller plan, and against an empty Node. */
export async function benchGate(scratch: string): Promise<SectionResult> {
  const programs = await ensurePrograms(['conftest'], { onProgress: printProgress });
  const conftest = (file: string): string[] => [programs.conftest, 'test', '--policy', POLICY, file];
  checkPolicy(conftest);
  const [quarter, large] = [writePlan(scratch, 2500), writePlan(scratch, 10_000)];

  const start = timeCommands({ empty: [process.execPath, '-e', ''], small: gate(SMALL) }, 61);
  const scale = timeCommands({ quarter: gate(quarter), large: gate(large), conftest: conftest(large) }, 7);
  const [smallMiB, quarterMiB, largeMiB] = [memoryOf(SMALL), memoryOf(quarter), memoryOf(large)];
  // What a small plan costs is start-up, which would flatter the larger plan.
  const growth = (fixed: number, few: number, many: number): number => (many - fixed) / (few - fixed) / 4;

  return {
    tables: [
      [
        ['Run', 'Plan', 'Wall', 'CPU', 'Memory'],
        row('node -e ""', undefined, typical(start, 'empty'), peakMemory(['-e', ''])),
        row('assert-plan, 4 servers', SMALL, typical(start, 'small'), smallMiB),
        row('assert-plan, 2,500 servers', quarter, typical(scale, 'quarter'), quarterMiB),
        row('assert-plan, 10,000 servers', large, typical(scale, 'large'), largeMiB),
        row('conftest, 10,000 servers', large, typical(scale, 'conftest')),
      ],
    ],
    targets: [
      ...byClock('conftest / assert-plan', 'at least', 8, (clock) =>
        scale.map((round) => round.conftest[clock] / round.large[clock]),
      ),
      ...byClock('time per server, 10,000 / 2,500', 'at most', LINEAR, (clock) =>
        scale.map((round) => growth(typical(start, 'small')[clock], round.quarter[clock], round.large[clock])),
      ),
      {
        name: 'memory per server, 10,000 / 2,500',
        ratios: [growth(smallMiB, quarterMiB, largeMiB)],
        bound: 'at most',
        limit: LINEAR,
      },
      ...byClock('small plan / empty Node', 'at most', 2.5, (clock) =>
        start.map((round) => round.small[clock] / round.empty[clock]),
      ),
    ],
  };
}

function typical<Name extends string>(rounds: readonly Record<Name, Timing>[], name: Name): Timing {
  const of = (clock: keyof Timing): number => median(rounds.map((round) => round[name][clock]));
  return { wallMs: of('wallMs'), cpuMs: of('cpuMs') };
}

/** The comparison is fair only if the policy gives the same verdict on every recorded resize plan. */
function checkPolicy(conftest: (file: string) => string[]): void {
  const rows = readFileSync(join(PLANS, 'expected.tsv'), 'utf8').split('\n');
  for (const [file = '', args, exit] of rows.map((line) => line.split('\t'))) {
    if (args !== '--expect resize') continue;
    const [program = '', ...rest] = conftest(join(PLANS, file));
    if (String(spawnSync(program, rest).status) !== exit) throw new Error(`${POLICY} is wrong about ${file}.`);
  }
}

function writePlan(scratch: string, servers: number): string {
  const file = join(scratch, `${servers}.json`);
  writeFileSync(file, largePlan(readFileSync(SMALL, 'utf8'), servers));
  return file;
}

function memoryOf(file: string): number {
  return peakMemory(gateArgs(file));
}

function byClock(
  name: string,
  bound: Target['bound'],
  limit: number,
  ratios: (clock: keyof Timing) => number[],
): Target[] {
  return [
    { name: `${name}, wall`, ratios: ratios('wallMs'), bound, limit },
    { name: `${name}, CPU`, ratios: ratios('cpuMs'), bound, limit },
  ];
}

function row(name: string, file: string | undefined, { wallMs, cpuMs }: Timing, memoryMiB?: number): string[] {
  const size = file === undefined ? '' : `${(statSync(file).size / 1e6).toFixed(2)} MB`;
  return [
    name,
    size,
    `${wallMs.toFixed(0)} ms`,
    `${cpuMs.toFixed(0)} ms`,
    memoryMiB ? `${memoryMiB.toFixed(0)} MiB` : '',
  ];
}
