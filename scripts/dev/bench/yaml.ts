import { parseCluster } from '../../../model/cluster/config.js';
import { proposeType } from '../../../model/cluster/proposal.js';
import { findTarget } from '../../../model/cluster/select.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import { Failure } from '../../../model/util/errors.js';
import { LARGEST_FILE } from '../../../model/yaml/limits.js';
import { parseYamlText } from '../../../model/yaml/parse.js';
import { unifiedDiff } from '../../cli/output/diff.js';
import { median, type SectionResult, sum } from './section.js';

type Repeat = (item: (index: number) => string, share?: number) => string;
type Shape = readonly [name: string, read: (text: string) => unknown, write: (repeat: Repeat) => string];

const GROWTH = 8;
const HEAD = 'version: 1\nname: c\nlocation: nbg1\npools:\n';
const POOL = `${HEAD}  w:\n    role: worker\n    serverType: cax11\n`;

const settings = (text: string): unknown => parseYamlText(text, 'rescale.yaml', settingsSchema);
const pool = (n: number): string =>
  `  p${n}: { role: worker, serverType: cax11, nodes: { a: { adoptedId: ${n + 1} } } }\n`;
const node = (n: number): string => `      n${n}: { adoptedId: ${n + 1}, serverType: cax11 }\n`;

const SHAPES: readonly Shape[] = [
  ['keys in one map', parseCluster, (r) => `${POOL}    count: 0\n    labels:\n${r((n) => `      k${n}: v\n`)}`],
  ['pools', parseCluster, (r) => HEAD + r(pool)],
  ['nodes', parseCluster, (r) => `${POOL}    nodes:\n${r(node)}`],
  ['nodes that clash', parseCluster, (r) => `${POOL}    nodes:\n${r((n) => `      n${n}: {}\n`)}`],
  ['unknown keys', parseCluster, (r) => r((n) => `k${n}: 1\n`)],
  ['wrong values', parseCluster, (r) => `${POOL}    nodes:\n${r((n) => `      n${n}: { serverType: x }\n`)}`],
  ['empty pools', parseCluster, (r) => HEAD + r((n) => `  p${n}: {}\n`)],
  ['one key repeated', parseCluster, (r) => r(() => 'name: c\n')],
  [
    'misspelt pools',
    parseCluster,
    (r) => `${HEAD}${r(pool, 0.5)}kubelet:\n  pools:\n${r((n) => `    q${n}: {}\n`, 0.5)}`,
  ],
  ['set, among pools', set('p0'), (r) => HEAD + r(pool)],
  ['set, among nodes', set('w/n0'), (r) => `${POOL}    nodes:\n${r(node)}`],
  ['set, a whole pool', set('w'), (r) => `${POOL}    nodes:\n      a: { adoptedId: 999999 }\n${r(node)}`],
  ['rescale.yaml: variables', settings, (r) => `terraform:\n  vars:\n${r((n) => `    k${n}: v\n`)}`],
  [
    'rescale.yaml: aliases',
    settings,
    (r) => `terraform:\n  vars:\n${r((n) => `    a${n}: &a${n} v\n    b${n}: *a${n}\n`)}`,
  ],
  [
    'rescale.yaml: merges',
    settings,
    (r) => `ssh:\n  nodes:\n    a: &a { port: 1 }\n${r((n) => `    n${n}: { <<: *a }\n`)}`,
  ],
  ['rescale.yaml: lost aliases', settings, (r) => r((n) => `k${n}: *a${n}\n`)],
  // Not in double quotes: the parser builds those a character at a time, and the ratio would measure the garbage collector.
  ['rescale.yaml: one long value', settings, (r) => `soak: '${r(() => '1111111111')}'\n`],
];

/** Reading and editing files of every shape, at half the size limit and at an eighth of that. */
export function benchYaml(_scratch: string, small: boolean): Promise<SectionResult> {
  const bytes = small ? LARGEST_FILE / 32 : LARGEST_FILE / 2;
  const texts = SHAPES.map(([name, read, write]) => ({
    name,
    read,
    short: write(filling(bytes / GROWTH)),
    long: write(filling(bytes)),
  }));
  const rows = texts.map(({ name, read, short, long }) => {
    const rounds = Array.from({ length: small ? 1 : 3 }, () => ({
      few: leastCpuMs(() => read(short)),
      many: leastCpuMs(() => read(long)),
    }));
    const times = (['few', 'many'] as const).map(
      (size) => `${median(rounds.map((round) => round[size])).toFixed(0)} ms`,
    );
    return { name, times, ratios: rounds.map(({ few, many }) => many / few / GROWTH) };
  });
  const worst = rows.reduce((a, b) => (median(b.ratios) > median(a.ratios) ? b : a));
  return Promise.resolve({
    tables: [
      [
        ['Shape', ...[bytes / GROWTH, bytes].map((size) => `${Math.round(size / 1024)} KiB`), 'Time per byte, ratio'],
        ...rows.map(({ name, times, ratios }) => [name, ...times, median(ratios).toFixed(2)]),
      ],
    ],
    targets: [
      { name: 'time per byte, large / small, worst shape', ratios: worst.ratios, bound: 'at most', limit: 2.5 },
    ],
  });
}

function set(selector: string): (text: string) => string {
  return (text) =>
    unifiedDiff('cluster.yaml', text, proposeType(text, findTarget(parseCluster(text), selector), 'cax21').text);
}

function filling(bytes: number): Repeat {
  return (item, share = 1) => {
    let text = '';
    for (let index = 0; text.length < bytes * share; index++) text += item(index);
    return text;
  };
}

/** Quick work is repeated, since one collection of an earlier shape's garbage would outweigh it. */
function leastCpuMs(work: () => unknown): number {
  const times: number[] = [];
  while (times.length < 10 && sum(times) < 700) {
    const before = process.cpuUsage();
    try {
      work();
    } catch (error) {
      // A refusal is an answer.
      if (!(error instanceof Failure)) throw error;
    }
    const { user, system } = process.cpuUsage(before);
    times.push((user + system) / 1000);
  }
  return Math.min(...times);
}
