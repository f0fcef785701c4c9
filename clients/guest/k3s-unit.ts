import { posix } from 'node:path';
import { Failure } from '../../model/util/errors.js';
import type { K3sRole } from '../../model/guest/facts.js';
import { outputOf, type RemoteHost } from '../ssh/remote-host.js';
import type { Read } from './read-ahead.js';
import { entriesIn } from './replies.js';

interface K3sUnit {
  readonly name: string;
  readonly role: K3sRole;
  readonly program: string;
  /** The arguments, without the program's own name. */
  readonly args: readonly string[];
  /** `NAME=value` words from the unit itself. */
  readonly environment: readonly string[];
  readonly environmentFiles: readonly string[];
}

/** The machine answers, but k3s is not installed on it. */
export class NoK3s extends Failure {}

const USUAL_NAMES = { server: 'k3s', agent: 'k3s-agent' } as const;
const PROPERTIES = ['LoadState', 'ActiveState', 'ExecStart', 'Environment', 'EnvironmentFiles'];

const readUnit = (unit: string, names: readonly string[]): Read => ['systemctl', 'show', unit, '-p', names.join(',')];

export const READS_OF_USUAL_UNITS: readonly Read[] = Object.values(USUAL_NAMES).map((name) =>
  readUnit(name, PROPERTIES),
);

/** The unit that k3s's installer writes names these. */
export const USUAL_ENVIRONMENT_FILES: readonly string[] = Object.values(USUAL_NAMES).flatMap((name) => [
  `/etc/default/${name}`,
  `/etc/sysconfig/${name}`,
  `/etc/systemd/system/${name}.service.env`,
]);

/** The systemd unit that runs k3s. The installer can be told another name than the usual two. */
export async function findK3sUnit(host: RemoteHost, role?: K3sRole): Promise<K3sUnit> {
  const usual = await firstUnit(host, role ? [USUAL_NAMES[role]] : Object.values(USUAL_NAMES));
  if (usual) return usual;
  const names = (await entriesIn(host, '/etc/systemd/system'))
    .map((path) => posix.basename(path))
    .filter((name) => /^k3s.*\.service$/.test(name));
  const other = await firstUnit(host, names);
  if (other) return other;
  throw new NoK3s(`${host.name} has no systemd unit that runs k3s. Check that SSH leads to the right machine.`);
}

/** Some of a unit's properties, each with the lines that systemd gave for it. */
export async function showUnit(
  host: RemoteHost,
  unit: string,
  names: readonly string[],
): Promise<Record<string, string>> {
  const lines = (await outputOf(host, readUnit(unit, names))).split('\n');
  const valueOf = (name: string): string =>
    lines
      .filter((line) => line.startsWith(`${name}=`))
      .map((line) => line.slice(name.length + 1))
      .join('\n');
  return Object.fromEntries(names.map((name) => [name, valueOf(name)]));
}

/** A machine that changed its role may have both units, of which one is in use. */
async function firstUnit(host: RemoteHost, names: readonly string[]): Promise<K3sUnit | undefined> {
  const shown = await Promise.all(names.map(async (name) => ({ name, unit: await showUnit(host, name, PROPERTIES) })));
  const loaded = shown.filter(
    ({ name, unit }) =>
      unit.LoadState === 'loaded' && (/^k3s(-agent)?$/.test(name) || / (server|agent) /.test(unit.ExecStart ?? '')),
  );
  const chosen = loaded.find(({ unit }) => unit.ActiveState !== 'inactive') ?? loaded[0];
  if (!chosen) return undefined;

  const { name, unit } = chosen;
  const [program = 'k3s', ...args] = wordsOf(/argv\[\]=(.*?) ; ignore_errors/.exec(unit.ExecStart ?? '')?.[1] ?? '');
  const subcommand = args.find((word) => word === 'server' || word === 'agent');
  return {
    name: name.replace(/\.service$/, ''),
    role: subcommand ?? (name === USUAL_NAMES.agent ? 'agent' : 'server'),
    program,
    args,
    environment: wordsOf(unit.Environment ?? ''),
    environmentFiles: [...(unit.EnvironmentFiles ?? '').matchAll(/^(\/.*?) \(ignore_errors=/gm)].map(
      ([, path = '']) => path,
    ),
  };
}

function wordsOf(text: string): string[] {
  return [...text.matchAll(/"([^"]*)"(?=\s|$)|\S+/g)].map(([word, quoted]) => quoted ?? word);
}
