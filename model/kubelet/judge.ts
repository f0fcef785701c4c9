import { type Concern, refusal } from '../consent/concern.js';
import { didYouMean } from '../util/suggest.js';
import { type Figures, formatFigure, withheldBy } from './allocatable.js';
import { type Argument, type Flag, parseFlag, readFlag } from './arguments.js';
import { FLAG_NAMES } from './flag-names.js';
import { valuesIn } from './layers.js';
import { exampleFor, mistakeIn, softWithoutGrace } from './mistakes.js';
import { entriesOf, type Entry, RESERVATIONS, RESOURCES, SETTINGS, valueAt, type Values } from './values.js';

/** The rule id for every setting that would make the kubelet exit. */
export const WOULD_NOT_START = 'kubelet-would-not-start';

const CONSEQUENCE = 'The kubelet would exit, and k3s with it.';

/** What is wrong with a list that the operator wrote, whatever else a node has. `inUse` are flags known to exist. */
export function judgeList(args: readonly Argument[], inUse: readonly string[] = []): Concern[] {
  const flags = args.map(parseFlag);
  const values = valuesIn(args);
  return [
    ...flags.filter(({ name }) => !FLAG_NAMES.includes(name) && !inUse.includes(name)).map(unknownFlag),
    ...flags.flatMap(malformedPairs),
    ...[...values.values()].flatMap(valueConcerns),
    ...partialReservations(values),
  ];
}

/** What would stop a kubelet that has these arguments, and ends up with these values. */
export function judgeStart(args: readonly Argument[], values: Values, capacity?: Figures): Concern[] {
  const flags = args.map(parseFlag);
  const withheld = capacity && withheldBy(capacity, values);
  return [
    ...flags.flatMap(malformedPairs),
    ...[...values.values()].flatMap(valueConcerns).filter(({ rule }) => rule === WOULD_NOT_START),
    ...softWithoutGrace(values).map((entry) =>
      fatal(`${labelOf(entry)} has no grace period. Add eviction-soft-grace-period=${entry.key}=2m.`),
    ),
    ...missingCgroups(flags),
    ...RESOURCES.flatMap((name) => {
      if (!withheld || withheld[name] <= capacity[name]) return [];
      const [kept, total] = [withheld, capacity].map((figures) => formatFigure(name, figures[name]));
      return fatal(`${String(kept)} of ${name} would be reserved, and there is only ${String(total)}. Reserve less.`);
    }),
  ];
}

function unknownFlag({ name, source }: Flag): Concern {
  const hint = RESOURCES.some((resource) => resource === name)
    ? ` A reservation is one argument, such as kube-reserved=cpu=100m,memory=300Mi,ephemeral-storage=2Gi.`
    : didYouMean(name, FLAG_NAMES);
  return fatal(`${source}: "${name}" is not a flag of the kubelet.${hint}`);
}

function malformedPairs(flag: Flag): Concern[] {
  const { setting, source, name } = flag;
  if (setting === undefined) return [];
  const { separator = '' } = SETTINGS[setting];
  const key = name.endsWith('reserved') ? 'memory' : 'memory.available';
  const example = `${name}=${key}${separator}${exampleFor({ setting, key }).split(' ')[0] ?? ''}`;
  return readFlag(flag).malformed.map((pair) =>
    fatal(`${source}: "${pair}" in ${name} has no "${separator}". Write it like ${example}.`),
  );
}

function valueConcerns(entry: Entry): Concern[] {
  const mistake = mistakeIn(entry);
  if (!mistake) return [];
  const message = `${labelOf(entry)} ${mistake.message}`;
  return [mistake.fatal ? fatal(message) : { rule: 'unmeant-value', severity: 'refusal', message }];
}

function partialReservations(values: Values): Concern[] {
  return RESERVATIONS.flatMap((setting) => {
    const [first] = entriesOf(values, setting);
    const absent = RESOURCES.filter((resource) => valueAt(values, setting, resource) === undefined);
    if (!first || absent.length === 0) return [];
    const { flag } = SETTINGS[setting];
    return refusal(
      'partial-reservation',
      `${first.source}: ${flag} lacks ${absent.join(' and ')}, which would be lost or keep an earlier argument's value.`,
      `Give all three, such as ${flag}=cpu=100m,memory=300Mi,ephemeral-storage=2Gi.`,
    );
  });
}

function missingCgroups(flags: readonly Flag[]): Concern[] {
  const isSet = (name: string): boolean => Boolean(flags.findLast((flag) => flag.name === name)?.value);
  // A configuration file may name the cgroup.
  if (isSet('config') || isSet('config-dir')) return [];
  return flags
    .filter(({ name }) => name === 'enforce-node-allocatable')
    .flatMap(({ source, value }) =>
      ['kube-reserved', 'system-reserved']
        .filter((kind) => value.split(',').some((part) => part.startsWith(kind)) && !isSet(`${kind}-cgroup`))
        .map((kind) =>
          fatal(`${source}: enforcing ${kind} needs its cgroup. Add one, such as ${kind}-cgroup=/system.slice.`),
        ),
    );
}

function labelOf({ source, setting, key }: Entry): string {
  return `${source}: ${SETTINGS[setting].flag} ${key}`.trimEnd();
}

function fatal(message: string): Concern {
  return refusal(WOULD_NOT_START, message, CONSEQUENCE);
}
