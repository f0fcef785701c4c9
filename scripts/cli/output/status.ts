import { basename } from 'node:path';
import { groupBy } from '../../../model/util/group.js';
import { describeEdits } from '../../../model/hcl/edit.js';
import type { Capacity } from '../../../model/kube/objects.js';
import { describeUnfinished, type UnfinishedResize } from '../../../model/run/unfinished.js';
import type { Reading } from '../../../model/sizing/reading.js';
import { counted, listed } from '../../../model/util/text.js';
import type { NodeStatus, Silence, Totals } from '../../../runbooks/queries/status/report.js';
import type { Status } from '../../../runbooks/queries/status/status.js';
import { unifiedDiff } from './diff.js';
import { table } from './table.js';
import { paragraph } from './wrap.js';

const GIB = 2 ** 30;
const INDENT = '    ';

/** Fits 80 columns with names of up to 30 characters. What needs doing comes last. */
export function describeStatus(status: Status): string {
  const { cluster, drift, unreachable, adoption } = status;
  const edit = adoption.clusterFile;
  return [
    cluster && `Cluster: context ${cluster.context}, API ${cluster.server}`,
    ...(status.nodes.length > 0 ? [typeTable(status), sizeTable(status), kubeletSettings(status.nodes)] : []),
    notes(status).join('\n'),
    [...groupBy(unreachable, ({ problem }) => problem).values()].map(describeSilence).join('\n'),
    drift
      .map(({ node, kind, message, remedy }) => paragraph(`DRIFT [${kind}] ${node}: ${message}.\n${remedy}`, INDENT))
      .join('\n'),
    status.unfinished.map(describeUnfinishedResize).join('\n'),
    edit && unifiedDiff(basename(edit.file), edit.before, edit.after),
    describeEdits(adoption.hcl),
    paragraph([verdict(status), ...status.lastWords].join('\n'), ''),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** `?` where the source did not answer, `-` where it has nothing or was not asked. */
function blank({ unreachable }: Status, wanted: Silence['source'], name: string): string {
  const covers = ({ source, nodes }: Silence): boolean =>
    source === wanted && (nodes.length === 0 || nodes.includes(name));
  return unreachable.some(covers) ? '?' : '-';
}

function typeTable(status: Status): string {
  const row = (node: NodeStatus): string[] => [
    node.name,
    node.config?.type ?? blank(status, 'config', node.name),
    node.state?.type ?? blank(status, 'state', node.name),
    node.hetzner?.type ?? blank(status, 'hetzner', node.name),
    node.kubernetes?.type ?? blank(status, 'kubernetes', node.name),
    condition(node),
  ];
  return table([['type', 'config', 'state', 'Hetzner', 'label', 'condition'], ...status.nodes.map(row)]);
}

function condition({ kind, hetzner, kubernetes }: NodeStatus): string {
  // The drift below the table says the rest.
  if (kubernetes?.marked) return kubernetes.cordoned ? 'cordoned, marked' : 'marked';
  const power = hetzner?.status ?? 'running';
  const readiness = kubernetes ? (kubernetes.ready ? 'Ready' : 'NotReady') : hetzner?.status;
  const words = [power === 'running' ? readiness : power, kubernetes?.cordoned && 'cordoned', kind !== 'node' && '*'];
  return words.filter(Boolean).join(' ');
}

function sizeTable(status: Status): string {
  const advertised = (shape: Totals['hetzner']): string | undefined =>
    shape && `${shape.cores}/${shape.memoryGb}/${shape.diskGb}`;
  const row = ({ name, hetzner, guest, kubernetes, usage }: NodeStatus): string[] => [
    name,
    advertised(hetzner) ?? blank(status, 'hetzner', name),
    measured(guest) ?? blank(status, 'guest', name),
    measured(kubernetes?.capacity) ?? blank(status, 'kubernetes', name),
    usage && kubernetes ? inUse(usage, kubernetes.capacity) : '-',
  ];
  const { nodes, hetzner, capacity, allocatable } = status.totals;
  return table([
    ['cores/memory/disk', 'Hetzner, GB', 'guest, GiB', 'Node, GiB', 'in use, %'],
    ...status.nodes.filter(({ kind }) => kind !== 'not-a-node').map(row),
    [`total of ${counted(nodes, 'node')}`, advertised(hetzner) ?? '?', '', measured(capacity) ?? '?'],
    ['allocatable', '', '', measured(allocatable) ?? '?'],
  ]);
}

function inUse({ cores, memoryBytes, disk }: Reading, capacity: Capacity): string {
  const percent = (used: number | undefined, total = 0): string =>
    used === undefined || total === 0 ? '-' : String(Math.round((100 * used) / total));
  return [
    percent(cores, capacity.cores),
    percent(memoryBytes, capacity.memoryBytes),
    percent(disk?.usedBytes, disk?.capacityBytes),
  ].join('/');
}

function measured(figures: Capacity | undefined): string | undefined {
  if (!figures) return undefined;
  const gib = (bytes: number): string => (bytes / GIB).toFixed(1);
  return `${Number(figures.cores.toFixed(2))}/${gib(figures.memoryBytes)}/${gib(figures.storageBytes)}`;
}

/** Nodes with the same settings share one entry. */
function kubeletSettings(nodes: readonly NodeStatus[]): string {
  const describe = ({ kubelet }: NodeStatus): string | undefined =>
    kubelet &&
    Object.entries(kubelet)
      .map(([setting, values]) => {
        const pairs = Object.entries(values).map(([key, value]) => `${key}=${value}`);
        return paragraph(`  ${setting.padEnd(16)}${pairs.sort().join(' ') || 'none'}`, ' '.repeat(18));
      })
      .join('\n');
  return [...groupBy(nodes, describe)]
    .map(
      ([settings, sharers]) =>
        `${paragraph(`Kubelet of ${listed(sharers.map(({ name }) => name))}:`, INDENT)}\n${settings}`,
    )
    .join('\n');
}

function notes({ nodes, totals, lockHolder, otherChanges }: Status): string[] {
  const named = (wanted: NodeStatus['kind']): string =>
    listed(nodes.filter(({ kind }) => kind === wanted).map(({ name }) => name));
  const { monthlyCost: cost, likelyCost: likely, currency = '' } = totals;
  const lines = [
    cost &&
      `Cost: ${cost.net.toFixed(2)} ${currency} per month net, ${cost.gross.toFixed(2)} gross, for the servers alone.`,
    cost &&
      likely?.net !== cost.net &&
      (likely
        ? `That is at Hetzner's list prices. With older or stated prices, and backups, it is probably ${likely.net.toFixed(2)} net.`
        : "That is at Hetzner's list prices. Some servers probably have an older price, which is not known."),
    named('not-a-node') && `* Not a node, and left alone: ${named('not-a-node')}.`,
    named('not-in-state') && `* Not in the Terraform state, and left alone: ${named('not-in-state')}.`,
    lockHolder && `The lock is held by ${lockHolder}.`,
    otherChanges.length > 0 && `Also in the plan: ${listed(otherChanges)}.`,
  ];
  return lines.flatMap((line) => (line ? paragraph(line, INDENT) : []));
}

function describeSilence(silences: readonly Silence[]): string {
  const who = silences.map(({ source, nodes }) => (nodes.length > 0 ? `${source} of ${listed(nodes)}` : source));
  return paragraph(`NO ANSWER [${who.join(', ')}] ${silences[0]?.problem ?? ''}`, INDENT);
}

function describeUnfinishedResize(resize: UnfinishedResize): string {
  const { node, serverId, snapshot, run } = resize;
  const next =
    run?.command === 'prepare'
      ? `After the deploy, run "k3s-rescale finish ${node}".`
      : ['replace', 'retire', 'scale'].includes(run?.command ?? '')
        ? `To continue, run the same "k3s-rescale ${String(run?.command)}" command again.`
        : `To continue, run "k3s-rescale apply ${node}" again.`;
  const lines = [
    `UNFINISHED ${node} (server ${serverId}): ${describeUnfinished(resize)}`,
    snapshot === undefined ? 'To see the snapshots: "k3s-rescale snapshot --list"' : `Snapshot: ${snapshot}`,
    `${next} To bring it back as it is: k3s-rescale abort ${node}`,
  ];
  return paragraph(lines.join('\n'), INDENT);
}

function verdict({ drift, unreachable, guestsAsked }: Status): string {
  const found = `Drift on ${counted(new Set(drift.map(({ node }) => node)).size, 'node')}.`;
  if (unreachable.length > 0) {
    return drift.length > 0
      ? `${found} Not every source answered, so there may be more.`
      : 'Not every source answered, so drift cannot be ruled out.';
  }
  if (drift.length > 0) return found;
  return guestsAsked
    ? 'No drift: config, state, Hetzner, the guests and Kubernetes agree.'
    : 'No drift between config, state, Hetzner and Kubernetes. Without SSH, the guests and their filesystems were not checked.';
}
