// npm run bench [-- [--small] SECTION...]
// It prints Markdown, for docs/benchmark.md.
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { printProgress, printResult } from '../../cli/output/print.js';
import { benchBudget } from './budget.js';
import { benchGate } from './gate.js';
import { benchQueries } from './queries.js';
import { benchResize } from './resize.js';
import { benchScale } from './scale.js';
import type { Section, Target } from './section.js';
import { benchWaves } from './waves.js';
import { benchYaml } from './yaml.js';

const SECTIONS = new Map<string, Section>([
  ['gate', benchGate],
  ['yaml', benchYaml],
  ['resize', benchResize],
  ['scale', benchScale],
  ['waves', benchWaves],
  ['queries', benchQueries],
  ['budget', benchBudget],
]);

const small = process.argv.includes('--small');
const wanted = process.argv.slice(2).filter((word) => word !== '--small');
if (wanted.every((name) => SECTIONS.has(name))) {
  printResult(machine());
  for (const [name, section] of SECTIONS) if (wanted.length === 0 || wanted.includes(name)) await run(name, section);
} else {
  printProgress(`The sections are: ${[...SECTIONS.keys()].join(', ')}.`);
  process.exitCode = 2;
}

async function run(name: string, section: Section): Promise<void> {
  const scratch = mkdtempSync(join(tmpdir(), 'k3s-rescale-bench-'));
  try {
    const { measurements, targets } = await section(scratch, small);
    const ratios = table([['Ratio', 'Measured', 'Target', 'Result'], ...targets.map(targetRow)]);
    printResult(`\n### ${name}\n\n${table(measurements)}\n\n${ratios}`);
    if (!targets.every(isMet)) process.exitCode = 1;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function table(rows: readonly (readonly string[])[]): string {
  const [heading = [], ...body] = rows;
  const widths = heading.map((_, column) => Math.max(3, ...rows.map((row) => row[column]?.length ?? 0)));
  return [heading, widths.map((width) => '-'.repeat(width)), ...body]
    .map((row) => `| ${widths.map((width, column) => (row[column] ?? '').padEnd(width)).join(' | ')} |`)
    .join('\n');
}

function isMet({ ratio, bound, limit }: Target): boolean {
  return bound === 'at least' ? ratio >= limit : ratio <= limit;
}

function targetRow(target: Target): string[] {
  return [target.name, target.ratio.toFixed(2), `${target.bound} ${target.limit}`, isMet(target) ? 'met' : 'MISSED'];
}

function machine(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${cpus().length} x ${cpus()[0]?.model ?? 'CPU'}, ${memory}, Node ${process.version}, load ${loadavg()[0]?.toFixed(1) ?? '?'}`;
}
