import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Risk, RISKS } from '../../model/consent/concern.js';
import type { Role } from '../../model/kube/objects.js';
import { parseTypeList } from '../../model/hetzner/server-types.js';
import { readTimeLimit } from '../../model/settings/control-settings.js';
import { messageOf } from '../../model/util/errors.js';
import { parseJumpHosts } from '../../model/settings/ssh-settings.js';
import { didYouMean } from '../../model/util/suggest.js';
import { type Format, formatOption } from './output/print.js';

/** What every command that reaches a cluster takes. */
export interface ClusterOptions {
  readonly dir: string;
  readonly terraform?: string;
  readonly workspace?: string;
  readonly varFile?: string[];
  readonly var?: string[];
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly ssh: boolean;
  readonly sshUser?: string;
  readonly sshPort?: number;
  readonly sshKey?: string;
  readonly sshJump?: string;
  readonly sshConfig?: string;
  readonly sshKnownHosts?: string;
  readonly verbose?: boolean;
  readonly format: Format;
  readonly yes?: boolean;
  readonly accept?: Risk[];
  /** Set by a command, not by a flag. */
  readonly tokenOptional?: boolean;
}

export interface SelectionOptions {
  readonly to?: string[];
  readonly waitForStock?: number;
  readonly role?: Role;
  readonly maxUnavailable?: number;
  readonly allowAttribute?: string[];
}

export function addClusterOptions(command: Command, formats?: readonly Format[]): Command {
  return command
    .addOption(formatOption(formats))
    .option('-v, --verbose', 'show each command that is run, and leave nothing out of a plan')
    .optionsGroup('Reaching the cluster (each beats rescale.yaml):')
    .option('--dir <directory>', 'the project: a Terraform directory, or a CDKTF app', '.')
    .option('--terraform <program>', 'tofu, terraform, terragrunt, or a path')
    .option('--workspace <name>', 'the Terraform workspace')
    .option('--var-file <file>', 'Terraform variables; repeatable', collect)
    .option('--var <name=value>', 'a Terraform variable; repeatable', collect)
    .option('--kubeconfig <file>', 'instead of KUBECONFIG')
    .option('--context <name>', 'instead of the current kube context')
    .option('--ssh-user <name>', 'root, or a user with sudo')
    .option('--ssh-port <port>', 'instead of 22', wholeNumber(1, 65535))
    .option('--ssh-key <file>', 'the only key to offer')
    .option('--ssh-jump <user@host:port>', 'a jump host', jumpHosts)
    .option('--ssh-config <file>', 'instead of ~/.ssh/config')
    .option('--ssh-known-hosts <file>', 'instead of ~/.ssh/known_hosts')
    .option('--no-ssh', "go by Hetzner's and Kubernetes's evidence alone");
}

/** The flags that were given to reach the cluster, for a command to print. `--var` is left out: it may hold a secret. */
export function flagsOf(options: ClusterOptions): string[] {
  const { dir, terraform, workspace, varFile, kubeconfig, context, ssh } = options;
  const { sshUser, sshPort, sshKey, sshJump, sshConfig, sshKnownHosts } = options;
  const given = {
    ...{ dir: dir === '.' ? undefined : dir, terraform, workspace, varFile, kubeconfig, context },
    ...{ sshUser, sshPort, sshKey, sshJump, sshConfig, sshKnownHosts },
  };
  const flags = Object.entries(given).flatMap(([name, values = []]) =>
    [values].flat().flatMap((value) => [`--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`, String(value)]),
  );
  return ssh ? flags : [...flags, '--no-ssh'];
}

export function yesOption(): Option {
  return new Option('-y, --yes', 'do not ask; this consents to no risk');
}

export function acceptOption(): Option {
  const risks = Object.keys(RISKS);
  // The choices are for --help and completion; the parser, which takes lists too, replaces their check.
  return new Option('--accept <risk>', 'consent to one risk; repeatable')
    .choices(risks)
    .argParser((value: string, previous: string[] | undefined) => {
      const named = value.split(',');
      const wrong = named.find((risk) => !risks.includes(risk));
      if (wrong === undefined) return [...(previous ?? []), ...named];
      throw new InvalidArgumentError(`The risks are ${risks.join(', ')}.${didYouMean(wrong, risks)}`);
    });
}

export function allowAttributeOption(): Option {
  const description = 'a server attribute that may change with the type, such as labels; repeatable';
  return new Option('--allow-attribute <name>', description).argParser(collect);
}

export function addSelectionOptions(command: Command): Command {
  return command
    .argument('[node|pool...]', "servers' names, POOL/KEY or pools; all by default")
    .option(
      '--to <type[,type...]>',
      'the new server type, or the first of several that is in stock; by default, what the configuration says',
      parseTypeList,
    )
    .option(
      '--wait-for-stock <duration>',
      'wait up to this long for a type that is sold out, such as 12h',
      asParser(readTimeLimit),
    )
    .addOption(new Option('--role <role>', 'only nodes of this role').choices(['worker', 'control-plane']))
    .option('--max-unavailable <count>', 'resize up to this many workers at a time; 1', wholeNumber(1))
    .addOption(allowAttributeOption())
    .addOption(acceptOption());
}

export function wholeNumber(least: number, most = Infinity): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a whole number from ${least}${most === Infinity ? '' : ` to ${most}`}.`);
  };
}

export function asParser<T>(read: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return read(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

export function collect(value: string, previous: string[] = []): string[] {
  return [...previous, value];
}

function jumpHosts(value: string): string {
  if (parseJumpHosts(value)) return value;
  throw new InvalidArgumentError('Give [user@]host[:port], such as admin@203.0.113.7:22.');
}
