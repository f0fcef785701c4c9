import { formatBytes } from '../../../model/util/quantity.js';
import { printable } from '../../../model/util/text.js';
import type { ListedSnapshot, SnapshotList } from '../../../runbooks/queries/snapshots.js';
import { paragraph } from './wrap.js';

const INDENT = '    ';

/** Each name has a line of its own, to be copied whole. */
export function describeSnapshots({ snapshots, unreachable }: SnapshotList): string {
  const has = (wanted: ListedSnapshot['kind']): boolean => snapshots.some(({ kind }) => kind === wanted);
  const notes = [
    ...unreachable.map(({ server, problem }) => `NO ANSWER [${server ?? 'servers'}] ${problem}`),
    ...(has('etcd') ? ['To see what a restore would do: "k3s-rescale restore NAME --dry-run"'] : []),
    ...(has('sqlite') ? ['A copy of SQLite is put back by hand: docs/snapshots.md has the four commands.'] : []),
  ];
  return [
    snapshots.map(describeSnapshot).join('\n') || 'No snapshot was found.',
    notes.map((note) => paragraph(note, INDENT)).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function describeSnapshot({ name, kind, takenAt, copies }: ListedSnapshot): string {
  const places = copies.map(({ server }) => (server === undefined ? 'here' : `on ${server}`)).join(' and ');
  const facts = [takenAt, kind === 'sqlite' ? 'SQLite' : kind, formatBytes(copies[0]?.bytes ?? 0), places];
  return `${printable(name)}\n${INDENT}${printable(facts.filter(Boolean).join(', '))}`;
}
