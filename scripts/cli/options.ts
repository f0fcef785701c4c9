import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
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
    .option('-v, --verbose', 'show each command that is run, and the plan in full')
    .optionsGroup('Connecting to the cluster (these override rescale.yaml):')
    .option('--dir <directory>', 'the project: a Terraform directory, or a CDKTF app', '.')
    .option('--terraform <program>', 'tofu, terraform, terragrunt, or a path')
    .option('--workspace <name>', 'the Terraform workspace')
    .option('--var-file <file>', 'a file of Terraform variables; repeatable', collect)
    .option('--var <name=value>', 'a Terraform variable; repeatable', collect)
    .option('--kubeconfig <file>', 'the kubeconfig file (default: KUBECONFIG, or ~/.kube/config)')
    .option('--context <name>', 'the kube context (default: the current one)')
    .option('--ssh-user <name>', 'the SSH user: root, or a user with passwordless sudo')
    .option('--ssh-port <port>', 'the SSH port (default: 22)', wholeNumber(1, 65535))
    .option('--ssh-key <file>', 'log in with this SSH key, and try no other')
    .option('--ssh-jump <user@host:port>', 'connect through this SSH jump host', jumpHosts)
    .option('--ssh-config <file>', 'the SSH config file (default: ~/.ssh/config)')
    .option('--ssh-known-hosts <file>', 'the known_hosts file (default: ~/.ssh/known_hosts)')
    .option('--no-ssh', 'do not log in to the nodes; check them only through Hetzner and Kubernetes');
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

export function nodeArgument(): Argument {
  return new Argument('<node>', 'a server name, or POOL/KEY such as worker-nbg1/0');
}

export function nodesArgument(): Argument {
  return new Argument('[node|pool...]', 'server names, POOL/KEY or pool names (default: all nodes)');
}

export function roleOption(): Option {
  return new Option('--role <role>', 'only nodes of this role').choices(['worker', 'control-plane']);
}

export function yesOption(): Option {
  return new Option('-y, --yes', 'do not ask for confirmation; risks still need --accept');
}

export function acceptOption(): Option {
  const risks = Object.keys(RISKS);
  // The choices are only for --help and completion. The parser replaces Commander's check, and also takes a list.
  return new Option('--accept <risk>', 'go ahead despite this risk; repeatable')
    .choices(risks)
    .argParser((value: string, previous: string[] | undefined) => {
      const named = value.split(',');
      const wrong = named.find((risk) => !risks.includes(risk));
      if (wrong === undefined) return [...(previous ?? []), ...named];
      throw new InvalidArgumentError(`The risks are ${risks.join(', ')}.${didYouMean(wrong, risks)}`);
    });
}

export function allowAttributeOption(): Option {
  const description = 'allow this server attribute, such as labels, to change along with the type; repeatable';
  return new Option('--allow-attribute <name>', description).argParser(collect);
}

export function addSelectionOptions(command: Command): Command {
  return command
    .addArgument(nodesArgument())
    .option(
      '--to <type[,type...]>',
      'the new server type; of several, the first that is in stock (default: the type in the configuration)',
      parseTypeList,
    )
    .option(
      '--wait-for-stock <duration>',
      'wait up to this long for a type that is sold out, such as 12h',
      asParser(readTimeLimit),
    )
    .addOption(roleOption())
    .option('--max-unavailable <count>', 'resize up to this many workers at a time (default: 1)', wholeNumber(1))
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
