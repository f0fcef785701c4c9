import { formatChange } from '../../../../model/hetzner/cost.js';
import { oncePerNode } from '../../../../model/run/turns.js';
import { formatDuration } from '../../../../model/util/duration.js';
import { formatBytes } from '../../../../model/util/quantity.js';
import { tallyFates } from '../../../../model/run/fate.js';
import { costChangeOf, type NodeReport, type Outage } from '../../../../model/run/nodes.js';
import type { Report } from '../../../../model/run/report.js';
import { counted } from '../../../../model/util/text.js';
import { change } from '../run-plan.js';

export type Tone = 'good' | 'bad' | 'warn' | 'quiet';

export interface Verdict {
  readonly label: string;
  readonly tone: Tone;
  readonly headline: string;
}

/** One of the few figures that a reader looks for first. */
interface Figure {
  readonly label: string;
  readonly value: string;
  readonly note: string;
}

export function subjectOf({ command, cluster }: Report): string {
  return `k3s-rescale ${command}${cluster ? ` on ${cluster.context}` : ''}`;
}

export function verdictOf(report: Report): Verdict {
  const { outcome, command, concerns } = report;
  const nodes = oncePerNode(report.nodes);
  const total = report.plannedTurns - (report.nodes.length - nodes.length);
  const done = nodes.filter((node) => node.outcome === 'done');
  const tally = nodes.length === 0 ? '' : `; ${done.length} of ${counted(total, 'node')} done`;
  switch (outcome) {
    case 'done':
      return { label: 'Done', tone: 'good', headline: achievement({ ...report, nodes }) };
    case 'refused': {
      const reasons = concerns.filter(({ severity }) => severity === 'refusal').length;
      const why = reasons === 0 ? '' : `, for ${counted(reasons, 'reason')}`;
      return { label: 'Refused', tone: 'warn', headline: `${command} did not start${why}` };
    }
    case 'stopped':
      return { label: 'Stopped', tone: 'warn', headline: `${command} was stopped before its end${tally}` };
    case 'failed':
      return {
        label: 'Failed',
        tone: 'bad',
        headline: `${lastPlace(report, 'failed') ?? `${command} did not finish`}${tally}`,
      };
    case 'incomplete': {
      const place = lastPlace(report, 'unfinished');
      const state = report.message === undefined ? `ends${place ? ` with ${place}` : ' early'}` : 'is damaged';
      return { label: 'Incomplete', tone: 'warn', headline: `the log ${state}${tally}` };
    }
  }
}

export function figuresOf({ nodes: turns, cost, ms, message }: Report): Figure[] {
  const nodes = oncePerNode(turns);
  const duration = {
    label: 'Duration',
    value: formatDuration(ms),
    note: message ? 'first step to last' : 'as far as logged',
  };
  if (nodes.length === 0) return [duration];
  const [longest] = nodes
    .filter(({ outOfService }) => outOfService)
    .sort((a, b) => (b.outOfService?.ms ?? 0) - (a.outOfService?.ms ?? 0));
  const stillOut = nodes.find(({ outOfService }) => outOfService?.ended === false);
  const down = nodes.flatMap(({ apiDowntime }) => apiDowntime ?? []);
  const downNodes = nodes.filter(({ apiDowntime }) => apiDowntime).map(({ node }) => node);
  // Only a resize's plan says whether the API stops.
  const mayHaveStoppedApi = nodes.some(({ planned, outOfService }) => outOfService && planned?.stopsApi !== false);
  const inKubeconfig = nodes.find(({ planned, outOfService }) => outOfService && planned?.isInKubeconfig);
  const ofKubeconfig = inKubeconfig && `but the kubeconfig points at ${inKubeconfig.node}, which was out`;
  const apiDowntime = { ms: down.reduce((sum, each) => sum + each.ms, 0), ended: down.every(({ ended }) => ended) };
  const planned =
    cost?.planned?.net === cost?.done?.net ? '' : `; ${formatChange(cost?.planned?.net)} net if all were done`;
  return [
    duration,
    stillOut
      ? { label: 'Out of service', value: 'still out', note: `${stillOut.node}, when the log ends` }
      : {
          label: 'Longest out of service',
          value: describeOutage(longest?.outOfService),
          note: longest?.node ?? 'no node was cordoned',
        },
    down.length === 0
      ? {
          label: 'API downtime',
          value: mayHaveStoppedApi ? 'not measured' : 'none',
          note: ofKubeconfig ?? 'in this run',
        }
      : { label: 'API downtime', value: describeOutage(apiDowntime), note: `while ${downNodes.join(', ')} was out` },
    ...(cost
      ? [
          {
            label: 'Cost per month',
            value: `${formatChange(cost.done?.net)} ${cost.currency}`,
            note: `net, ${formatChange(cost.done?.gross)} gross${planned}`,
          },
        ]
      : []),
  ];
}

export function describeNodeOutcome({ outcome, outOfService, steps, fate, successor }: NodeReport): {
  text: string;
  tone: Tone;
} {
  if (outcome === 'done')
    return { text: fate === 'replaced' ? `replaced by ${String(successor)}` : (fate ?? 'verified'), tone: 'good' };
  if (outcome === 'not-started') return { text: 'not started', tone: 'quiet' };
  if (outcome === 'handed-over') return { text: 'drained and off', tone: 'warn' };
  if (outcome === 'unfinished') return { text: 'unknown', tone: 'warn' };
  if (outOfService?.ended === false) return { text: 'failed, still cordoned', tone: 'bad' };
  const wasUncordoned = steps.some(({ name, outcome }) => name === 'uncordon' && outcome === 'passed');
  return { text: wasUncordoned ? 'failed, back in service' : 'failed', tone: 'bad' };
}

/** The actual change of type, or the planned one if the node was not finished. */
export function describeTypes({ before, after, planned, typeChanged }: NodeReport): string {
  if (before && after) return change(before.type, after.type);
  if (!planned) return before?.type ?? '';
  const from = planned.before.type;
  const to = planned.after.type;
  return from === to || typeChanged ? change(from, to) : `${change(from, to)} (planned)`;
}

export function describePrice({ planned, before }: NodeReport): string {
  if (!planned) return '';
  const changedEarlier = before && before.type !== planned.before.type && planned.before.type === planned.after.type;
  return changedEarlier ? 'changed before this run' : formatChange(costChangeOf(planned)?.net);
}

export function describeOutage(outage: Omit<Outage, 'from'> | undefined): string {
  if (!outage) return 'none';
  return outage.ended ? formatDuration(outage.ms) : `over ${formatDuration(outage.ms)}`;
}

/** `76.3 GiB (81,923,145,728 bytes)`. */
export function exactBytes(bytes: number): string {
  return `${formatBytes(bytes)} (${bytes.toLocaleString('en-US')} bytes)`;
}

/** `2026-03-28 22:00:00 UTC`. */
export function formatTime(time: string): string {
  return `${new Date(time).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

export function timeOfDay(time: string): string {
  return new Date(time).toISOString().slice(11, 19);
}

function achievement({ nodes, command, snapshots, message }: Report): string {
  const [first] = nodes;
  if (first?.outcome === 'handed-over') return `${first.node} is drained and off, ready for the deploy`;
  if (tallyFates(nodes)) return `${tallyFates(nodes)}, and verified`;
  const resized = nodes.filter(({ before, after }) => after && before?.type !== after.type);
  const types = [...new Set(resized.map(({ after }) => after?.type))].join(' and ');
  if (resized.length > 0) return `${counted(resized.length, 'node')} resized to ${types}, and verified`;
  if (first) return `${command} left ${counted(nodes.length, 'node')} verified and in service`;
  if (command === 'snapshot' && snapshots[0]) return `snapshot ${snapshots[0].name} is verified and kept`;
  return message?.startsWith('Nothing to do') ? 'there was nothing to do' : `${command} finished`;
}

function lastPlace({ nodes, steps }: Report, outcome: 'failed' | 'unfinished'): string | undefined {
  const step = [...nodes.flatMap((node) => node.steps), ...steps].find((each) => each.outcome === outcome);
  return step && `${step.node ?? 'the run'} ${outcome === 'failed' ? 'did not get past' : 'at'} "${step.name}"`;
}
