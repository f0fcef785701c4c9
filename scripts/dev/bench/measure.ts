import { spawnSync } from 'node:child_process';

export interface Timing {
  readonly wallMs: number;
  /** User and system time of all threads. Other work on the machine disturbs it less. */
  readonly cpuMs: number;
}

/** Either would add the same start-up cost to every Node, and so flatter the ratio to an empty one. */
const env = { ...process.env, NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined };

/** The commands take turns, so that a busy moment hits them alike. The first round only warms the caches. */
export function timeCommands<Name extends string>(
  commands: Readonly<Record<Name, readonly string[]>>,
  rounds: number,
): Record<Name, Timing>[] {
  const entries = Object.entries<readonly string[]>(commands);
  const round = (): Record<Name, Timing> =>
    Object.fromEntries(entries.map(([name, argv]) => [name, timeOnce(argv)])) as Record<Name, Timing>;
  return Array.from({ length: rounds + 1 }, round).slice(1);
}

/** The most resident memory, in MiB, of Node run with these arguments. */
export function peakMemory(args: readonly string[]): number {
  const report = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
  return Number(spawnSync(process.execPath, ['--import', report, ...args], { encoding: 'utf8', env }).stderr) / 1024;
}

/** Node cannot tell a child's CPU time; bash can. */
function timeOnce(argv: readonly string[]): Timing {
  const script = 'LC_ALL=C; TIMEFORMAT="%3R %3U %3S"; time "$@" >/dev/null';
  const { status, stderr } = spawnSync('bash', ['--norc', '-c', script, 'bash', ...argv], { encoding: 'utf8', env });
  if (status !== 0) throw new Error(`${argv.join(' ')} failed:\n${stderr}`);
  const [wall = NaN, user = NaN, system = NaN] = stderr.trim().split(/\s+/).slice(-3).map(Number);
  return { wallMs: wall * 1000, cpuMs: (user + system) * 1000 };
}
