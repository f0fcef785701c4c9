import { type Command, Option } from 'commander';
import {
  type OperatorCommand,
  readCommand,
  readDuration,
  readPodSelector,
  readTimeLimit,
} from '../../model/settings/control-settings.js';
import { UsageError } from '../../model/util/errors.js';
import type { Settings } from '../../model/settings/settings.js';
import { type MaintenanceWindow, parseWindow } from '../../model/settings/window.js';
import { asParser } from './options.js';

export interface ControlOptions {
  readonly yes?: boolean;
  readonly interactive?: boolean;
  readonly soak?: number;
  /** False for `--no-window`. */
  readonly window?: MaintenanceWindow | false;
  readonly nodeEstimate?: number;
  readonly drainTimeout?: number;
  readonly gracePeriod?: number;
  readonly podSelector?: string;
  readonly surgePods?: boolean;
  readonly check?: OperatorCommand[];
  readonly beforeDrain?: OperatorCommand[];
  readonly afterUncordon?: OperatorCommand[];
  readonly hookTimeout?: number;
  readonly webhookEnv?: string;
}

/**
 * Adds every control flag, so that the same flags work for `plan`, `apply`, `prepare` and `finish`. `--help` lists only
 * those in `shown`.
 */
export function addControlOptions(command: Command, shown?: readonly (keyof ControlOptions)[]): Command {
  const option = (flags: string, description: string, read: (text: string) => unknown): Option =>
    new Option(flags, description).argParser(asParser(read));
  const commands = (flags: string, description: string): Option =>
    new Option(flags, `${description}; repeatable`).argParser((text, previous: OperatorCommand[] | undefined) => [
      ...(previous ?? []),
      asParser(readCommand)(text),
    ]);
  const options = [
    new Option('-i, --interactive', 'ask for confirmation before each node, even with --yes'),
    option('--soak <duration>', 'wait this long between nodes, such as 5m', readDuration),
    option(
      '--window <window>',
      'start a node only if it should finish inside this maintenance window, such as "Sat 22:00-04:00 Europe/Berlin"',
      parseWindow,
    ),
    new Option('--no-window', 'ignore the window in rescale.yaml'),
    option(
      '--node-estimate <duration>',
      'the expected time per node, used until the first node is done (default: 15m)',
      readDuration,
    ),
    option('--drain-timeout <duration>', 'how long a drain may take (default: 10m)', readTimeLimit),
    option(
      '--grace-period <duration>',
      "how long each evicted pod gets to stop (default: the pod's own setting)",
      readDuration,
    ),
    option(
      '--pod-selector <labels>',
      'evict only pods with these labels; the rest go down with the node',
      readPodSelector,
    ),
    new Option('--surge-pods', 'give a one-replica Deployment a second pod before its first is evicted'),
    commands('--check <command>', 'a health check of your own, which must pass before and after each node'),
    commands('--before-drain <command>', 'run this before each drain, and stop if it fails'),
    commands('--after-uncordon <command>', 'run this after each uncordon, and stop if it fails'),
    option('--hook-timeout <duration>', 'how long each hook may take (default: 5m)', readTimeLimit),
    new Option('--webhook-env <name>', "the environment variable that holds a webhook's URL"),
  ];
  for (const each of options) {
    const isShown = shown?.some((name) => name === each.attributeName()) ?? true;
    command.addOption(
      each.helpGroup('Controlling the run (these can also be set in rescale.yaml):').hideHelp(!isShown),
    );
  }
  return command;
}

/** The flags override rescale.yaml. Checks and hooks are added to those in the file. */
export function withControls(settings: Settings, flags: ControlOptions): Settings {
  const { drain, timeouts, checks, hooks } = settings;
  if (flags.interactive && !process.stdin.isTTY) {
    throw new UsageError('--interactive needs a terminal to ask on. Nothing was changed.');
  }
  return {
    ...settings,
    interactive: flags.interactive ?? (settings.interactive && !flags.yes),
    soak: flags.soak ?? settings.soak,
    window: flags.window === false ? undefined : (flags.window ?? settings.window),
    nodeEstimate: flags.nodeEstimate ?? settings.nodeEstimate,
    drain: {
      ...drain,
      gracePeriod: flags.gracePeriod ?? drain.gracePeriod,
      podSelector: flags.podSelector ?? drain.podSelector,
      surgePods: flags.surgePods ?? drain.surgePods,
    },
    timeouts: { ...timeouts, drain: flags.drainTimeout ?? timeouts.drain, hook: flags.hookTimeout ?? timeouts.hook },
    checks: [...checks, ...(flags.check ?? [])],
    hooks: {
      beforeDrain: [...hooks.beforeDrain, ...(flags.beforeDrain ?? [])],
      afterUncordon: [...hooks.afterUncordon, ...(flags.afterUncordon ?? [])],
    },
    webhook: { urlEnv: flags.webhookEnv ?? settings.webhook.urlEnv },
  };
}
