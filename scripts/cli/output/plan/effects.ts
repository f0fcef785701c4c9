// The lines of a plan that say what each workload will go through.
import { EFFECTS, type Effect, isNoteworthy, type WorkloadImpact } from '../../../../model/impact/impact.js';
import { titleOf } from '../../../../model/impact/owners.js';
import { groupBy } from '../../../../model/util/group.js';
import { counted, listed, printable } from '../../../../model/util/text.js';
import type { RunPlan } from '../../../../runbooks/engine/events.js';
import { wrap } from '../wrap.js';
import type { Detail } from './detail.js';

interface Row {
  readonly effect: Effect;
  readonly name: string;
  /** What others depend on it for, such as DNS. It is empty for a workload with no role. */
  readonly role: string;
  readonly reason: string;
  readonly remedy: string | undefined;
}

const ROLES = { dns: 'cluster DNS', ingress: 'ingress', webhook: 'webhook', 'load-balancer': 'load balancer' };
const INDENT = 'interrupted  '.length;
/** A name longer than this does not widen the column for the other rows. */
const WIDEST_COLUMN = 30;

/** One for each floating IP, and for each workload that is worth a line, worst first. */
export function rowsOf({ workloads = [], floatingIps = [] }: RunPlan, everything = false): Row[] {
  const shown = everything ? workloads : workloads.filter(isNoteworthy);
  const namesakes = groupBy(shown, ({ name }) => name);
  const addresses = floatingIps.map(({ ip, node }): Row => {
    const remedy = 'assign it to another server first';
    return { effect: 'down', name: ip, role: 'floating IP', reason: `while ${node} is off`, remedy };
  });
  const rows = shown.map((workload): Row => {
    const { effect, name, reason, remedy, unsure, nodes } = workload;
    const where = everything && nodes.length > 0 ? ` (on ${nodes.join(', ')})` : '';
    return {
      effect,
      name: everything || namesakes.get(name)?.length !== 1 ? titleOf(workload) : name,
      role: roleOf(workload),
      reason: `${reason}${where}${unsure ? `; it may find no node: ${unsure}` : ''}`,
      remedy,
    };
  });
  return [...addresses, ...rows];
}

/** An ingress is always behind a load balancer, so that role is not shown for it. */
function roleOf({ roles }: WorkloadImpact): string {
  return roles
    .filter((role) => role !== 'load-balancer' || !roles.includes('ingress'))
    .map((role) => ROLES[role])
    .join(', ');
}

/** Summarises the workloads that have no line of their own. */
export function summaryOf({ workloads = [] }: RunPlan): string[] {
  const quiet = workloads.filter((workload) => !isNoteworthy(workload));
  const perNode = quiet.filter(({ effect }) => effect !== 'unaffected').length;
  const scratch = workloads.filter(({ losesEmptyDir }) => losesEmptyDir).map(({ name }) => name);
  const counts = [
    `Unaffected: ${counted(quiet.length - perNode, 'workload')}.`,
    perNode > 0 && `Down only with their node: the pods of ${counted(perNode, 'DaemonSet')}.`,
  ];
  return [
    ...(workloads.length > 0 ? [counts.filter(Boolean).join(' ')] : []),
    ...(scratch.length > 0 ? [`The drain deletes the emptyDir data of ${listed(scratch, 3)}.`] : []),
  ];
}

export function describeEffects(plan: RunPlan, detail: Detail, width: number): string {
  const rows = rowsOf(plan, detail.everything);
  const fitting = rows.map(({ name }) => name.length).filter((length) => length <= WIDEST_COLUMN);
  const column = Math.max(0, ...fitting);
  const lines = EFFECTS.flatMap((effect) => {
    const all = rows.filter((row) => row.effect === effect);
    const limit = effect === 'interrupted' || effect === 'degraded' ? detail.named[effect] : undefined;
    const unnamed = new Set(all.filter(({ role }) => !role).slice(limit ?? Infinity));
    const named = all.filter((row) => !unnamed.has(row));
    const rest = `${named.length > 0 ? 'and ' : ''}${counted(unnamed.size, named.length > 0 ? 'more workload' : 'workload')}`;
    return [
      ...(detail.reasons ? withRemedies(named, detail, column, width) : namesOnly(named, width)),
      ...(unnamed.size > 0 ? [line(effect, rest, width)] : []),
    ];
  });
  return [...lines, ...summaryOf(plan).map((text) => wrap(text, width, '  '))].join('\n');
}

/** A remedy is said once, below all the workloads that it helps. */
function withRemedies(rows: readonly Row[], { packed }: Detail, column: number, width: number): string[] {
  return [...groupBy(rows, ({ remedy }) => remedy ?? '')].flatMap(([remedy, helped]) => {
    const alike = groupBy(helped, (row) =>
      packed.includes(row.effect) && !row.role ? row.reason : String(helped.indexOf(row)),
    );
    const lines = [...alike.values()].flatMap((same) =>
      same.slice(0, 1).map(({ effect, name, role, reason }) => {
        const names = same.length > 1 ? `${same.map((row) => row.name).join(', ')}:` : `${name.padEnd(column)} `;
        return line(effect, `${names} ${role && `[${role}] `}${reason}`, width);
      }),
    );
    if (!remedy) return lines;
    return [...lines, line('', `→ ${helped.length > 1 ? `for these ${helped.length}, ` : ''}${remedy}`, width)];
  });
}

function namesOnly(rows: readonly Row[], width: number): string[] {
  const names = rows.map(({ name, role }) => (role ? `${name} [${role}]` : name));
  return rows.slice(0, 1).map(({ effect }) => line(effect, names.join(', '), width));
}

/** Reduces the indent if a long name would otherwise pass the edge of the terminal and be split. */
function line(label: string, text: string, width: number): string {
  const safe = printable(text);
  const longest = Math.max(...safe.split(' ').map((word) => word.length));
  const indent = Math.max(1, Math.min(INDENT, width - longest));
  return wrap(label.padEnd(INDENT) + safe, width, ' '.repeat(indent));
}
