import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseDocument } from 'yaml';
import { askLab } from '../../../lab/control.js';
import { SETTINGS_FILE } from '../../../model/settings/settings.js';
import { printProgress } from '../../cli/output/print.js';
import { type TemporaryLab, withLab } from '../../demo/temporary-lab.js';
import { buildReleased, RELEASED } from './released.js';
import { lengthOf, observe } from './runs.js';
import { median, seconds, type SectionResult, spreadOf, type Table, type Target } from './section.js';

const CLI = resolve('dist/scripts/cli/main.js');
const PODS_PER_NODE = 50;
const ARGUMENTS = { plan: ['plan', '--to=cax21'], status: ['status'], recommend: ['recommend'] };
const IN_BOTH = ['plan', 'status'] as const;

interface Usage {
  readonly ms: number;
  readonly cpuMs: number;
  readonly memoryMiB: number;
  readonly calls: number;
}

/** One command on one cluster, with a `Usage` for each round. */
interface Series {
  readonly name: string;
  readonly argv: readonly string[];
  readonly nodes: number;
  readonly rounds: Usage[];
}

const released = (command: string): string => `${command} at ${RELEASED}`;

/** `plan`, `status` and `recommend` on clusters of up to 100 nodes and 5,000 pods. */
export async function benchQueries(scratch: string, small: boolean): Promise<SectionResult> {
  const oldCli = buildReleased(scratch);
  const [few, many] = small ? [4, 6] : [25, 100];
  const all: Series[] = [];
  for (const nodes of new Set([4, few, many])) {
    const series: Series[] = [
      ...Object.entries(ARGUMENTS).map(([name, args]) => ({ name, argv: [CLI, ...args] })),
      ...(nodes === many ? IN_BOTH : []).map((name) => ({ name: released(name), argv: [oldCli, ...ARGUMENTS[name]] })),
    ].map((each) => ({ ...each, nodes, rounds: [] }));
    await withLab({ workers: nodes - 1 }, { onProgress: printProgress }, async (lab) => {
      const pods = await fill(lab, nodes * PODS_PER_NODE);
      // Old servers cost the most requests, and have 30 days of metrics to read.
      await askLab(lab.directory, 'backdate', {});
      keepToReleasedSettings(lab);
      for (let round = 1; round <= (small ? 1 : 5); round++) {
        printProgress(`Round ${round}, with ${nodes} nodes and ${pods} pods.`);
        for (const { argv, rounds } of series) rounds.push(await measure(lab, scratch, argv));
      }
    });
    all.push(...series);
  }

  const figures = (name: string, nodes: number, key: keyof Usage = 'ms'): number[] =>
    all.find((each) => each.name === name && each.nodes === nodes)?.rounds.map((usage) => usage[key] / nodes) ?? [];
  const atMost = (limit: number, name: string, over: number[], under: number[]): Target => ({
    ...{ name, bound: 'at most', limit },
    ratios: over.map((figure, round) => figure / (under[round] ?? NaN)),
  });
  const growing = { time: 'ms', 'own CPU': 'cpuMs', memory: 'memoryMiB' } as const;
  return {
    tables: [tableOf(all)],
    targets: [
      ...IN_BOTH.map((name) =>
        atMost(0.5, `${name} / ${released(name)}, ${many} nodes`, figures(name, many), figures(released(name), many)),
      ),
      atMost(1.5, `recommend / status, ${many} nodes`, figures('recommend', many), figures('status', many)),
      ...IN_BOTH.flatMap((name) =>
        Object.entries(growing).map(([what, key]) =>
          atMost(
            1,
            `${name}: ${what} per node, ${many} / ${few} nodes`,
            figures(name, many, key),
            figures(name, few, key),
          ),
        ),
      ),
    ],
  };
}

function tableOf(all: readonly Series[]): Table {
  const rows = all
    .toSorted((a, b) => a.name.localeCompare(b.name))
    .map(({ name, nodes, rounds }) => {
      const of = (key: keyof Usage): number[] => rounds.map((usage) => usage[key]);
      const memory = `${median(of('memoryMiB')).toFixed(0)} MiB`;
      return [
        name,
        String(nodes),
        spreadOf(of('ms'), seconds),
        seconds(median(of('cpuMs'))),
        memory,
        String(median(of('calls'))),
      ];
    });
  return [['Command', 'Nodes', 'Time', 'Own CPU', 'Memory', 'Hetzner calls'], ...rows];
}

/** The released command refuses a setting that it does not know. No query uses this one. */
function keepToReleasedSettings({ directory }: TemporaryLab): void {
  const file = join(directory, SETTINGS_FILE);
  const settings = parseDocument(readFileSync(file, 'utf8'));
  settings.deleteIn(['timeouts', 'stockPoll']);
  writeFileSync(file, settings.toString());
}

async function measure(lab: TemporaryLab, scratch: string, argv: readonly string[]): Promise<Usage> {
  const file = join(scratch, 'usage');
  const report = `import { writeFileSync } from 'node:fs';
    process.on('exit', () => writeFileSync(${JSON.stringify(file)}, JSON.stringify(process.resourceUsage())));`;
  const run = await observe(lab, process.execPath, [
    '--import',
    `data:text/javascript,${encodeURIComponent(report)}`,
    ...argv,
  ]);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(readFileSync(file, 'utf8')) as NodeJS.ResourceUsage;
  return {
    ms: lengthOf(run),
    cpuMs: (userCPUTime + systemCPUTime) / 1000,
    memoryMiB: maxRSS / 1024,
    calls: run.summary.hetznerCalls,
  };
}

/** Adds a ReplicaSet to each worker until the cluster has this many pods, and returns how many it has then. */
async function fill(lab: TemporaryLab, wanted: number): Promise<number> {
  const countPods = async (): Promise<number> =>
    (await lab.outputOf('kubectl', ['get', 'pods', '--all-namespaces', '--no-headers'])).trim().split('\n').length;
  const workers = (await askLab(lab.directory, 'nodes', {})).filter(({ role }) => role === 'worker');
  const missing = wanted - (await countPods());
  const sizes = workers.map((_, index) => Math.floor((missing + index) / workers.length));
  const send = (verb: string, isPinned: boolean): Promise<string> => {
    const items = workers.map(({ name }, index) => filler(name, sizes[index] ?? 0, isPinned));
    return lab.outputOf('kubectl', [verb, '--filename=-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  };
  // With a `nodeName` at first, because the scheduler would take minutes over this many.
  await send('create', true);
  for (const replicas of new Set(sizes)) {
    const ready = `--for=jsonpath={.status.readyReplicas}=${replicas}`;
    await lab.outputOf('kubectl', ['wait', 'replicasets', `--selector=filler=${replicas}`, ready, '--timeout=10m']);
  }
  // The pods stay where they are, but their replacements could go anywhere, which gives the forecast its full work.
  await send('replace', false);
  return countPods();
}

function filler(nodeName: string, replicas: number, isPinned: boolean): object {
  const labels = { app: `filler-${nodeName}` };
  const containers = [{ name: 'filler', image: 'nginx', resources: { requests: { cpu: '5m', memory: '8Mi' } } }];
  return {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { name: labels.app, labels: { filler: String(replicas) } },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { nodeName: isPinned ? nodeName : undefined, containers } },
    },
  };
}
