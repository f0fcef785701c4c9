import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { askLab } from '../../../lab/control.js';
import { printProgress } from '../../cli/output/print.js';
import { type TemporaryLab, withLab } from '../../demo/temporary-lab.js';
import { lengthOf, observe } from './runs.js';
import { median, seconds, type SectionResult, type Target } from './section.js';

const CLI = resolve('dist/scripts/cli/main.js');
const PODS_A_NODE = 50;
const QUERIES = [['plan', '--to=cax21'], ['status'], ['recommend']] as const;

interface Reading {
  readonly command: string;
  readonly nodes: number;
  readonly pods: number;
  readonly ms: number;
  readonly cpuMs: number;
  readonly memoryMiB: number;
  readonly calls: number;
}

/** `plan`, `status` and `recommend` on clusters of up to 100 nodes and 5,000 pods. */
export async function benchQueries(scratch: string, small: boolean): Promise<SectionResult> {
  const readings: Reading[] = [];
  for (const nodes of small ? [4, 6] : [4, 25, 100]) {
    await withLab({ workers: nodes - 1 }, { onProgress: printProgress }, async (lab) => {
      const pods = await fill(lab, nodes * PODS_A_NODE);
      // Old servers cost the most requests, and have 30 days of metrics to read.
      await askLab(lab.directory, 'backdate', {});
      for (const args of QUERIES) {
        printProgress(`${args[0]}, with ${nodes} nodes and ${pods} pods.`);
        readings.push({ command: args[0], nodes, pods, ...(await measure(lab, scratch, args, small ? 1 : 3)) });
      }
    });
  }
  const byCommand = QUERIES.map(([name]) => readings.filter(({ command }) => command === name));
  return {
    measurements: [
      ['Command', 'Nodes', 'Pods', 'Time', 'Own CPU', 'Memory', 'Hetzner calls'],
      ...byCommand
        .flat()
        .map(({ command, nodes, pods, ms, cpuMs, memoryMiB, calls }) => [
          command,
          String(nodes),
          String(pods),
          seconds(ms),
          seconds(cpuMs),
          `${memoryMiB.toFixed(0)} MiB`,
          String(calls),
        ]),
    ],
    targets: [...byCommand.slice(0, 2).flatMap(growth), againstStatus(readings)],
  };
}

function againstStatus(readings: readonly Reading[]): Target {
  const [status, recommend] = ['status', 'recommend'].map((name) =>
    readings.findLast(({ command }) => command === name),
  );
  const name = `time of recommend / status, ${String(status?.nodes)} nodes`;
  return { name, ratio: (recommend?.ms ?? NaN) / (status?.ms ?? NaN), bound: 'at most', limit: 1.5 };
}

/** Between the two largest sizes, where start-up flatters least. */
function growth(readings: readonly Reading[]): Target[] {
  const [few, many] = readings.slice(-2);
  if (!few || !many) return [];
  const target = (what: string, key: 'ms' | 'cpuMs' | 'memoryMiB'): Target => ({
    name: `${many.command}: ${what} per node, ${many.nodes} / ${few.nodes} nodes`,
    ratio: many[key] / many.nodes / (few[key] / few.nodes),
    bound: 'at most',
    limit: 1,
  });
  return [target('time', 'ms'), target('own CPU', 'cpuMs'), target('memory', 'memoryMiB')];
}

async function measure(
  lab: TemporaryLab,
  scratch: string,
  args: readonly string[],
  rounds: number,
): Promise<Pick<Reading, 'ms' | 'cpuMs' | 'memoryMiB' | 'calls'>> {
  const file = join(scratch, 'usage');
  const report = `import { writeFileSync } from 'node:fs';
    process.on('exit', () => writeFileSync(${JSON.stringify(file)}, JSON.stringify(process.resourceUsage())));`;
  const argv = ['--import', `data:text/javascript,${encodeURIComponent(report)}`, CLI, ...args];
  const [times, cpu, peaks, calls]: [number[], number[], number[], number[]] = [[], [], [], []];
  while (times.length < rounds) {
    const run = await observe(lab, process.execPath, argv);
    times.push(lengthOf(run));
    const usage = JSON.parse(readFileSync(file, 'utf8')) as NodeJS.ResourceUsage;
    cpu.push((usage.userCPUTime + usage.systemCPUTime) / 1000);
    peaks.push(usage.maxRSS / 1024);
    calls.push(run.summary.hetznerCalls);
  }
  return { ms: median(times), cpuMs: median(cpu), memoryMiB: median(peaks), calls: median(calls) };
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
