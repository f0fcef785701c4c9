import type { Report } from '../../../../model/run/report.js';
import type { WorkloadReport } from '../../../../model/run/workloads.js';
import { formatDuration, SECOND } from '../../../../model/util/duration.js';
import { counted, listed } from '../../../../model/util/text.js';
import { type Block, type Cell, table } from './blocks.js';

const CAVEAT =
  "These figures are estimates, from the pods' own timestamps and the reads that the run made. " +
  'They count ready pods, not failed requests, and so do not show a switchover.';

/** What each workload went through, beside what the plan predicted. */
export function workloadBlocks({ workloads, observedNodes, nodes }: Report): Block[] {
  const started = nodes.filter(({ outcome }) => outcome !== 'not-started').map(({ node }) => node);
  if (workloads.length === 0 || started.length === 0) return [];
  const unseen = [...new Set(started)].filter((node) => !observedNodes.includes(node));
  const rows = workloads.map((workload) => {
    const { kind, name, predicted, observed } = workload;
    return [
      `${kind} ${name}`,
      predicted ? `${predicted.effect}: ${predicted.reason}` : 'not in the plan',
      observed ? describeObserved(workload, observed) : unseen.length > 0 ? 'not seen' : 'lost no pod',
      observed ? String(observed.evicted) : '',
      observed ? describeReturn(workload, observed) : '',
    ];
  });
  const gap = unseen.length > 0 ? ` Nothing was recorded during the work on ${listed(unseen)}.` : '';
  return [
    ...table(['Workload', 'Predicted', 'Observed', 'Pods evicted', 'Back'], rows),
    { kind: 'paragraph', text: CAVEAT + gap },
  ];
}

type Observed = NonNullable<WorkloadReport['observed']>;

function describeObserved({ predicted }: WorkloadReport, observed: Observed): Cell {
  const { evicted, completed, ready, fewestReady, gapMs } = observed;
  if (completed > 0 && evicted === 0) return `${counted(completed, 'pod')} ran to the end`;
  if (ready === 0) return 'no pod was ready before the drain';
  const time = gapMs < SECOND ? 'a second or less' : `about ${formatDuration(Math.round(gapMs / SECOND) * SECOND)}`;
  const text = gapMs > 0 ? `no ready pod for ${time}` : `at least ${fewestReady} of ${ready} ready`;
  const isWorse = predicted !== undefined && fewestReady < predicted.fewestReady;
  return isWorse ? { text: `${text}, which is worse than predicted`, tone: 'warn' } : text;
}

function describeReturn({ predicted }: WorkloadReport, { back, completed, evicted }: Observed): Cell {
  if (completed > 0 && evicted === 0) return '';
  if (back) return 'yes';
  return { text: 'no', tone: predicted?.effect === 'killed' ? 'quiet' : 'bad' };
}
