// How k3s's files, its command line, its defaults and the kubelet's own files become one configuration.
import { type K3sOptions, listOf } from '../guest/k3s-options.js';
import { type Argument, argumentsFrom, type Flag, parseFlag, readFlag, swallowedIn } from './arguments.js';
import { entriesIn, type Entry, type Values, valuesOf } from './values.js';

interface OptionsFile {
  readonly path: string;
  readonly options: K3sOptions;
}

/** The configuration that a node's arguments override. */
export interface Foundation {
  /** From 1.32, k3s passes its defaults as a file. Before that they are flags, which override the user's file. */
  readonly defaultsAreFlags: boolean;
  /** The kubelet's own configuration files, in its order, without k3s's defaults. */
  readonly kubeletFiles: readonly OptionsFile[];
}

export const BARE_K3S: Foundation = { defaultsAreFlags: false, kubeletFiles: [] };
const COMMAND_LINE = "the unit's command line";
const K3S_DEFAULT = "k3s's default";
const KUBELET_DEFAULT = "the kubelet's default";

const K3S_DEFAULTS = argumentsFrom(K3S_DEFAULT, [
  'eviction-hard=imagefs.available<5%,nodefs.available<5%',
  'eviction-minimum-reclaim=imagefs.available=10%,nodefs.available=10%',
]).map(parseFlag);

const KUBELET_DEFAULTS = entriesIn(
  { evictionMaxPodGracePeriod: 0, evictionPressureTransitionPeriod: '5m0s' },
  KUBELET_DEFAULT,
);

/** A file's `kubelet-arg` replaces all that came before, and `kubelet-arg+` adds to it. The command line comes last. */
export function argumentsIn(files: readonly OptionsFile[], commandLine: K3sOptions): Argument[] {
  let collected: Argument[] = [];
  for (const { path, options } of files) {
    for (const [key, value] of Object.entries(options)) {
      if (key === 'kubelet-arg') collected = argumentsFrom(path, listOf(value));
      if (key === 'kubelet-arg+') collected = [...collected, ...argumentsFrom(path, listOf(value))];
    }
  }
  return [...collected, ...argumentsFrom(COMMAND_LINE, listOf(commandLine['kubelet-arg']))];
}

/**
 * What `configz` will show. Files merge key by key, and so do repeats of a flag. But a flag discards the keys that
 * files set in its map.
 */
export function resolveValues(args: readonly Argument[], foundation: Foundation): Values {
  const { defaultsAreFlags, kubeletFiles } = foundation;
  const given = passedOn(args, foundation).map(parseFlag);
  const replaces = (name: string): boolean => given.find((flag) => flag.name === name)?.position === '';
  const flags = inKubeletOrder([
    ...(defaultsAreFlags ? K3S_DEFAULTS.filter(({ name }) => !replaces(name)) : []),
    ...given,
  ]);
  const fromFiles = [
    ...KUBELET_DEFAULTS,
    ...(defaultsAreFlags ? [] : entriesOfFlags(K3S_DEFAULTS)),
    ...kubeletFiles.flatMap(({ path, options }) => entriesIn(options, path)),
  ];
  const named = new Set(flags.map(({ setting }) => setting));
  return valuesOf([...fromFiles.filter(({ setting }) => !named.has(setting)), ...entriesOfFlags(flags)]);
}

/** The arguments that k3s passes on to the kubelet. */
export function passedOn(args: readonly Argument[], { defaultsAreFlags }: Foundation): Argument[] {
  const swallowed = defaultsAreFlags ? [] : swallowedIn(args);
  return args.filter((argument) => !swallowed.some(({ lost }) => lost === argument));
}

/** What these arguments say by themselves. */
export function valuesIn(args: readonly Argument[]): Values {
  return valuesOf(entriesOfFlags(inKubeletOrder(args.map(parseFlag))));
}

export function defaultsAreFlagsIn(kubeletVersion: string | undefined): boolean {
  return Number(kubeletVersion?.split('.')[1]) < 32;
}

function inKubeletOrder(flags: readonly Flag[]): Flag[] {
  const isFirst = ({ position }: Flag): boolean => position === '-';
  return [...flags.filter(isFirst).reverse(), ...flags.filter((flag) => !isFirst(flag))];
}

function entriesOfFlags(flags: readonly Flag[]): Entry[] {
  return flags.flatMap((flag) => readFlag(flag).entries);
}
