import { printProgress } from '../../cli/output/print.js';
import { type TemporaryLab, withLab } from '../../demo/temporary-lab.js';
import { LARGER_TYPES, lengthOf, observe, observeApply, requestsIn, type Span } from './runs.js';
import { mean, median, seconds, type SectionResult, sum } from './section.js';

const FEW = 4;

interface Cost {
  /** The mean of the turns that were taken. */
  readonly turn: number;
  /** What comes before the first turn and after the last. */
  readonly once: number;
  /** In a roll of the whole cluster: a turn, and its share of what is done once. */
  readonly perNode: number;
}

interface Roll {
  readonly time: Cost;
  readonly calls: Cost;
}

/** What a node costs in a cluster of 40 against one of 4, on this package's own stack. */
export async function benchScale(_scratch: string, small: boolean): Promise<SectionResult> {
  const [turns, nodes] = small ? [1, 6] : [3, 40];
  const rounds: { few: Roll; many: Roll }[] = [];
  await withLab({ workers: FEW - 1 }, { onProgress: printProgress }, (smaller) =>
    withLab({ workers: nodes - 1 }, { onProgress: printProgress }, async (larger) => {
      for (const type of LARGER_TYPES.slice(0, small ? 1 : undefined)) {
        rounds.push({ few: await roll(smaller, FEW, turns, type), many: await roll(larger, nodes, turns, type) });
      }
    }),
  );
  const row = (size: 'few' | 'many', count: number): string[] => {
    const medians = (what: keyof Roll): number[] =>
      (['turn', 'once', 'perNode'] as const).map((key) => median(rounds.map((round) => round[size][what][key])));
    return [String(count), ...medians('time').map(seconds), ...medians('calls').map((calls) => calls.toFixed(1))];
  };
  const heading = ['Nodes', 'Time per turn', 'per run', 'per node', 'Calls per turn', 'per run', 'per node'];
  return {
    tables: [[heading, row('few', FEW), row('many', nodes)]],
    targets: (['time', 'calls'] as const).map((what) => ({
      name: `${what} per node, ${nodes} / ${FEW} nodes`,
      ratios: rounds.map(({ few, many }) => many[what].perNode / few[what].perNode),
      bound: 'at most',
      limit: 1.5,
    })),
  };
}

async function roll(lab: TemporaryLab, nodes: number, turns: number, type: string): Promise<Roll> {
  printProgress(`Resizing ${turns} of ${nodes} nodes to ${type}.`);
  // A roll of every node would check them all before the first cordon. `plan` does exactly that.
  const review = await observe(lab, 'k3s-rescale', ['plan', `--to=${type}`]);
  const names = Array.from({ length: turns }, (_, key) => `worker-nbg1/${key}`);
  const run = await observeApply(lab, names, [`--to=${type}`]);
  const opening = { from: run.from, to: run.turns[0]?.from ?? NaN };
  const cost = (of: (span: Span) => number, ofReview: number): Cost => {
    const each = run.turns.map(of);
    const once = of(run) - sum(each) + Math.max(0, ofReview - of(opening));
    return { turn: mean(each), once, perNode: mean(each) + once / nodes };
  };
  return {
    time: cost(lengthOf, lengthOf(review)),
    calls: cost((span) => requestsIn(run, span).length, review.summary.hetznerCalls),
  };
}
