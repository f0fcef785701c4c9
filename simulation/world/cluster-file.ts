// The simulation's cluster.yaml. Each node has a line, which ends in its name, so that an edit needs no parser.
import { type Slot, slotNamed } from './setup.js';

export const POOL_TYPE = 'cax11';
export const FOUNDER = 'prod-cp-0';

/** What a configuration says of its servers. */
export interface Roster {
  /** The type of every server in the configuration, by the server's name. */
  readonly types: Readonly<Record<string, string>>;
  /** The control plane that new servers join. */
  readonly bootstrap: string;
}

export function textOf({ types, bootstrap }: Roster, keepDisk: boolean, kubelet: string): string {
  const pool = (name: Slot['pool'], role: string): string[] => {
    const lines = slotsIn(types, name).map(
      (slot) => `      '${slot.key}': { serverType: ${String(types[slot.name])} } # ${slot.name}`,
    );
    const head = `  ${name}:\n    role: ${role}\n    serverType: ${POOL_TYPE}\n    keepDisk: ${String(keepDisk)}`;
    return [head, lines.length > 0 ? '    nodes:' : '    count: 0', ...lines];
  };
  return [
    `version: 1\nname: prod\nlocation: nbg1\nkubelet: ${kubelet}`,
    ...(bootstrap === FOUNDER ? [] : [`bootstrapNode: cp/${slotNamed(bootstrap).key}`]),
    ...['pools:', ...pool('cp', 'control-plane'), ...pool('worker', 'worker'), ''],
  ].join('\n');
}

export function rosterIn(text: string): Roster {
  const lines = [...text.matchAll(/serverType: (\w+) \} # (\S+)/g)];
  const key = /^bootstrapNode: cp\/(\d+)$/m.exec(text)?.[1];
  return {
    types: Object.fromEntries(lines.map(([, type = '', name = '']) => [name, type])),
    bootstrap: key === undefined ? FOUNDER : `prod-cp-${key}`,
  };
}

/** The same file with other servers. */
export function withRoster(text: string, roster: Roster): string {
  return textOf(roster, text.includes('keepDisk: true'), /^kubelet: (.*)$/m.exec(text)?.[1] ?? '{}');
}

export function slotsIn(types: Roster['types'], pool: Slot['pool']): Slot[] {
  return Object.keys(types)
    .map(slotNamed)
    .filter((slot) => slot.pool === pool)
    .sort((a, b) => a.key - b.key);
}

export function without(types: Roster['types'], name: string): Roster['types'] {
  return Object.fromEntries(Object.entries(types).filter(([other]) => other !== name));
}
