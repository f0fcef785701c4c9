import type { Actor, Command, Entry } from '../record.js';
import type { Told } from '../scenario.js';

/** A line for each entry, and each violation under the entry that shows it. `verbose` adds every step. */
export function timelineOf({ entries, violations }: Told, { verbose = false } = {}): string {
  const lines = entries.flatMap((entry) => {
    const text = describe(entry, verbose);
    const found = violations.filter((violation) => violation.entry === entry);
    return [
      ...(text === undefined ? [] : [`${clockOf(entry.at)}  ${text.replaceAll('\n', '\n            | ')}`]),
      ...found.map(({ rule, message }) => `>>>>>>>>  ${rule}: ${message}`),
    ];
  });
  return lines.join('\n');
}

function commandLineOf({ name, nodes = [], to, accept = [], soakMs, noSsh, maxUnavailable, count }: Command): string {
  const flags = [
    to && `--to ${to}`,
    ...accept.map((risk) => `--accept ${risk}`),
    maxUnavailable && `--max-unavailable ${maxUnavailable}`,
    soakMs && `--soak ${soakMs}ms`,
    noSsh && '--no-ssh',
  ];
  return [name, ...nodes, count?.toString(), ...flags].filter(Boolean).join(' ');
}

function describe(entry: Entry, verbose: boolean): string | undefined {
  const words = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' ');
  switch (entry.kind) {
    case 'act': {
      const isMinor =
        ['journal', 'label', 'snapshot'].includes(entry.act) || (['hold', 'release'].includes(entry.act) && entry.node);
      const late = entry.at - entry.decidedAt > 5000 && `(decided at ${clockOf(entry.decidedAt).trim()})`;
      return isMinor && !verbose ? undefined : words(`${nameOf(entry.by)}:`, entry.act, entry.node, entry.detail, late);
    }
    case 'started':
      return `run ${entry.run} starts: ${entry.operator} $ k3s-rescale ${commandLineOf(entry.command)}`;
    case 'ended': {
      const shown = entry.concerns?.filter((concern) => verbose || concern.startsWith('refusal')) ?? [];
      return [`run ${entry.run} ends (${entry.exit})`, ...shown, entry.message].filter(Boolean).join('\n');
    }
    case 'step':
      if (verbose ? entry.state === 'done' : entry.state !== 'failed') return undefined;
      return words(`run ${entry.run}: step "${entry.step}"`, entry.node && `of ${entry.node}`, entry.state);
    case 'notice':
      return `run ${entry.run} says: ${entry.message}`;
    case 'signal':
      return `run ${entry.run} gets: ${entry.signal}`;
    case 'disturbance':
      return words('disturbance:', entry.name, entry.node);
    case 'event':
      return words('   ', entry.node, entry.text);
    case 'calm':
      return 'Every cause has been removed, and nothing is disturbed from here on.';
    case 'over':
      return 'The reruns are over.';
    case 'stuck':
      return 'Nothing more happens.';
  }
}

function nameOf(actor: Actor): string {
  return typeof actor === 'number' ? `run ${actor}` : actor;
}

function clockOf(at: number): string {
  return `${Math.floor(at / 60_000)}:${((at % 60_000) / 1000).toFixed(1).padStart(4, '0')}`.padStart(8);
}
