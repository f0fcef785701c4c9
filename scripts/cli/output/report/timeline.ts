import { reportedTurns } from '../../../../model/run/turns.js';
import { formatDuration, HOUR, MINUTE, SECOND } from '../../../../model/util/duration.js';
import type { NodeReport, Outage } from '../../../../model/run/nodes.js';
import type { Report } from '../../../../model/run/report.js';
import type { StepReport } from '../../../../model/run/steps.js';
import { type Markup, markup } from './markup.js';
import { describeOutage, timeOfDay } from './wording.js';

/** Groups the steps by what they do to the node. A step that is not listed is drawn as a check. */
const PHASES = [
  { kind: 'look', label: 'plan and check', steps: [] },
  { kind: 'save', label: 'snapshot', steps: ['snapshot', 'snapshot before the join'] },
  {
    kind: 'empty',
    label: 'empty the node',
    steps: [
      'cordon',
      'before-drain hooks',
      'Longhorn replicas moved',
      'database switchover',
      'running work',
      'second pods',
      'drain',
      'back to one replica',
      'volumes detached',
      'evicted pods serve',
      'moved pods are Ready',
      'leave load balancers',
      'wait for load balancers',
      'work that came late',
      'its last pods are deleted',
      'their replacements are Ready',
      'cordon the new node',
      'drain the new node',
    ],
  },
  {
    kind: 'change',
    label: 'shut down and change',
    steps: [
      'shut down',
      'apply',
      'write',
      'restart k3s',
      'create the new server',
      'remove the etcd member',
      'delete the Node',
      'delete the server',
      'delete what belonged to it',
    ],
  },
  {
    kind: 'verify',
    label: 'boot and verify',
    steps: [
      'power on',
      'guest',
      'disk',
      'control plane',
      'node',
      'k3s stays up',
      'settings in force',
      'uncordon',
      'the new node joins',
      'guest of the new node',
      'the new member votes',
      'DaemonSets and volume drivers',
    ],
  },
  {
    kind: 'settle',
    label: 'health',
    steps: ['after-uncordon hooks', 'workloads healthy', 'kubelet heartbeat', 'your checks', 'soak'],
  },
];

/** Roughly how many characters fit across a lane. */
const LANE_CHARACTERS = 135;
const MOST_TICKS = 8;
const TICKS = [SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit));

/** One lane per node, on a shared time axis. Empty if the run worked on no node. */
export function timeline(report: Report): Markup {
  const turns = report.nodes.filter(({ steps }) => steps.length > 0);
  if (turns.length === 0) return markup``;
  const total = Math.max(report.ms, 1);
  const percent = (ms: number): string => `${Math.min((ms / total) * 100, 100).toFixed(3)}%`;
  const span = (from: string, ms: number): string => {
    // A node may have been out since before this run.
    const offset = Date.parse(from) - Date.parse(report.startedAt);
    return `left:${percent(Math.max(offset, 0))};width:${percent(Math.max(ms + Math.min(offset, 0), 0))}`;
  };

  const bar = (step: StepReport): Markup => {
    const title = `${step.name}: ${step.outcome}, ${formatDuration(step.ms)} from ${timeOfDay(step.startedAt)} UTC`;
    const fits = step.ms / total > (step.name.length + 1) / LANE_CHARACTERS;
    return markup`<i class="bar ${kindOf(step)}" style="${span(step.startedAt, step.ms)}" title="${title}">${fits ? step.name : ''}</i>`;
  };
  const rule = (kind: string, what: string, outage: Outage | undefined): Markup =>
    outage
      ? markup`<i class="rule ${kind}" style="${span(outage.from, outage.ms)}" title="${what} for ${describeOutage(outage)}"></i>`
      : markup``;
  const turn = ({ steps, outOfService, apiDowntime }: NodeReport): Markup =>
    markup`${steps.map(bar)}${rule('out', 'out of service', outOfService)}${rule('api', 'API down', apiDowntime)}`;
  const lane = (own: readonly [NodeReport, ...NodeReport[]]): Markup =>
    markup`<span>${own[0].node}</span><div class="lane">${own.map(turn)}</div>\n`;

  const interval = TICKS.find((each) => total / each <= MOST_TICKS) ?? Math.ceil(total / MOST_TICKS / HOUR) * HOUR;
  const ticks = Array.from({ length: Math.ceil((total * 0.95) / interval) }, (_, index) => index * interval).map(
    (ms) =>
      markup`<i style="left:${percent(ms)}">${ms === 0 ? timeOfDay(report.startedAt) : `+${formatDuration(ms)}`}</i>`,
  );
  const drawn = new Set([...report.steps, ...turns.flatMap(({ steps }) => steps)].map(kindOf));
  if (turns.some(({ outOfService }) => outOfService)) drawn.add('rule out');
  if (turns.some(({ apiDowntime }) => apiDowntime)) drawn.add('rule api');
  const legend = [
    ...PHASES,
    { kind: 'failed', label: 'failed' },
    { kind: 'unfinished', label: 'the log ends here' },
    { kind: 'rule out', label: 'out of service' },
    { kind: 'rule api', label: 'API down' },
  ].filter(({ kind }) => drawn.has(kind));

  return markup`<section><h2>Timeline</h2>
<div class="table"><div class="timeline" role="img" aria-label="When each step ran. The tables of steps say the same." style="--tick:${percent(interval)}">
<span></span><div class="axis">${ticks}</div>
<span><small>the run as a whole</small></span><div class="lane">${report.steps.map(bar)}</div>
${reportedTurns(turns).map(lane)}</div></div>
<ul class="legend">${legend.map(({ kind, label }) => markup`<li><i class="${kind}"></i>${label}</li>`)}</ul>
</section>`;
}

function kindOf({ name, outcome }: StepReport): string {
  if (outcome !== 'passed') return outcome;
  return PHASES.find(({ steps }) => steps.includes(name))?.kind ?? 'look';
}
