// npm run bench [-- [--small] SECTION...]
// It prints Markdown, for docs/benchmark.md.
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { printProgress, printResult } from '../../cli/output/print.js';
import { benchGate } from './gate.js';
import { benchOverhead } from './overhead.js';
import { benchQueries } from './queries.js';
import { benchRealPace } from './real-pace.js';
import { benchScale } from './scale.js';
import { median, type Section, spreadOf, type Table, type Target } from './section.js';
import { benchWaves } from './waves.js';
import { benchYaml } from './yaml.js';

const SECTIONS = new Map<string, Section>([
  ['gate', benchGate],
  ['yaml', benchYaml],
  ['real-pace', benchRealPace],
  ['overhead', benchOverhead],
  ['scale', benchScale],
  ['waves', benchWaves],
  ['queries', benchQueries],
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
    const { tables, targets } = await section(scratch, small);
    const ratios = [['Ratio', 'Median (range)', 'Target', 'Result'], ...targets.map(targetRow)];
    printResult([`\n### ${name}`, ...[...tables, ratios].map(table)].join('\n\n'));
    if (!targets.every(isMet)) process.exitCode = 1;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function table(rows: Table): string {
  const [heading = [], ...body] = rows;
  const widths = heading.map((_, column) => Math.max(3, ...rows.map((row) => row[column]?.length ?? 0)));
  return [heading, widths.map((width) => '-'.repeat(width)), ...body]
    .map((row) => `| ${widths.map((width, column) => (row[column] ?? '').padEnd(width)).join(' | ')} |`)
    .join('\n');
}

function isMet({ ratios, bound, limit }: Target): boolean {
  const ratio = median(ratios);
  return bound === 'at least' ? ratio >= limit : ratio <= limit;
}

function targetRow(target: Target): string[] {
  const measured = spreadOf(target.ratios, (ratio) => ratio.toFixed(2));
  return [target.name, measured, `${target.bound} ${target.limit}`, isMet(target) ? 'met' : 'MISSED'];
}

function machine(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${cpus().length} x ${cpus()[0]?.model ?? 'CPU'}, ${memory}, Node ${process.version}, load ${loadavg()[0]?.toFixed(1) ?? '?'}`;
}
