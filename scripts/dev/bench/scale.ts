import { printProgress } from '../../cli/output/print.js';
import { withLab } from '../../demo/temporary-lab.js';
import { lengthOf, observe, observeApply, requestsIn, type Span } from './runs.js';
import { mean, seconds, type SectionResult, sum } from './section.js';

interface Cost {
  /** The mean of the turns that were taken. */
  readonly turn: number;
  /** What comes before the first turn and after the last. */
  readonly once: number;
  /** In a roll of the whole cluster: a turn, and its share of what is done once. */
  readonly perNode: number;
}

interface Roll {
  readonly nodes: number;
  readonly time: Cost;
  readonly calls: Cost;
}

/** What a node costs in a cluster of 40 against one of 4, on this package's own stack. */
export async function benchScale(_scratch: string, small: boolean): Promise<SectionResult> {
  const turns = small ? 1 : 3;
  const [few, many] = [await roll(4, turns), await roll(small ? 6 : 40, turns)];
  const sizes = `${many.nodes} / ${few.nodes} nodes`;
  const row = ({ nodes, time, calls }: Roll): string[] => [
    String(nodes),
    ...[time.turn, time.once, time.perNode].map(seconds),
    ...[calls.turn, calls.once, calls.perNode].map((count) => count.toFixed(1)),
  ];
  return {
    tables: [
      [['Nodes', 'Time per turn', 'per run', 'per node', 'Calls per turn', 'per run', 'per node'], row(few), row(many)],
    ],
    targets: [
      { name: `time per node, ${sizes}`, ratios: [many.time.perNode / few.time.perNode], bound: 'at most', limit: 1.5 },
      {
        name: `calls per node, ${sizes}`,
        ratios: [many.calls.perNode / few.calls.perNode],
        bound: 'at most',
        limit: 1.5,
      },
    ],
  };
}

function roll(nodes: number, turns: number): Promise<Roll> {
  return withLab({ workers: nodes - 1 }, { onProgress: printProgress }, async (lab) => {
    printProgress(`Resizing ${turns} of ${nodes} nodes.`);
    // A roll of every node would check them all before the first cordon. `plan` does exactly that.
    const review = await observe(lab, 'k3s-rescale', ['plan', '--to=cax21']);
    const names = Array.from({ length: turns }, (_, key) => `worker-nbg1/${key}`);
    const run = await observeApply(lab, names, ['--to=cax21']);
    const opening = { from: run.from, to: run.turns[0]?.from ?? NaN };
    const cost = (of: (span: Span) => number, ofReview: number): Cost => {
      const each = run.turns.map(of);
      const once = of(run) - sum(each) + Math.max(0, ofReview - of(opening));
      return { turn: mean(each), once, perNode: mean(each) + once / nodes };
    };
    return {
      nodes,
      time: cost(lengthOf, lengthOf(review)),
      calls: cost((span) => requestsIn(run, span).length, review.summary.hetznerCalls),
    };
  });
}
