import { resolve } from 'node:path';
import { Argument, Option, type Command } from 'commander';
import { SERVER_TYPES } from '../../../lab/cloud/catalog.js';
import { type Stock, STOCKS } from '../../../lab/cloud/events.js';
import { askLab } from '../../../lab/control.js';
import { isLabDirectory } from '../../../lab/directory.js';
import { labDown } from '../../../lab/down.js';
import { LabUsageError } from '../../../lab/errors.js';
import { FAULTS, type FaultName } from '../../../lab/faults.js';
import { FAULTS_OF, NODE_KINDS } from '../../../lab/node-kind.js';
import { LAYOUT_NAMES, type LabSettings } from '../../../lab/settings.js';
import { shellWord } from '../../../lab/shell.js';
import { labUp } from '../../../lab/up.js';
import { formatDuration } from '../../../model/util/duration.js';
import { messageOf, UsageError } from '../../../model/util/errors.js';
import { didYouMean } from '../../../model/util/suggest.js';
import { wholeNumber } from '../options.js';
import { formatOption, printJson, printProgress, printResult, type Format } from '../output/print.js';
import { table } from '../output/table.js';

const SSH_FAILED = 255;
const LARGEST_PID = 2 ** 31 - 1;
const TYPES = SERVER_TYPES.filter(({ offeredIn }) => offeredIn.includes('nbg1')).map(({ name }) => name);

export function define(lab: Command): void {
  lab.addHelpText('after', example('up /tmp/lab'));
  defineUp(lab.command('up').description('Start a local cluster in the background, and make DIR a project for it'));
  lab
    .command('down')
    .description("End the lab's processes, and leave the project's files")
    .argument('<DIR>')
    .addHelpText('after', example('down /tmp/lab'))
    .action(action(down));
  lab
    .command('fault')
    .description('Turn a fault on, turn all off, or list them')
    .argument('<DIR>')
    .argument('[NAME]', 'without it, the faults are listed')
    .argument('[NODE]', "a server's name or POOL/KEY; without it, the fault is on everywhere")
    .option('--clear', 'turn all faults off')
    .addOption(formatOption())
    .addHelpText('after', example('fault /tmp/lab never-boots worker-nbg1/1'))
    .action(action(fault));
  lab
    .command('stock')
    .description('Make a server type sold out, or available again')
    .argument('<DIR>')
    .argument('<TYPE>')
    .addArgument(
      new Argument(
        '<STOCK>',
        'with listed-…, the API lists the type that way, but a resize finds the opposite',
      ).choices(STOCKS),
    )
    .addHelpText('after', example('stock /tmp/lab cax21 sold-out'))
    .action(action(stock));
  lab
    .command('backdate')
    .description("Make servers older than Hetzner's price rise, with 30 days of CPU history")
    .argument('<DIR>')
    .argument('[NODE]', "a server's name or POOL/KEY; without it, all")
    .addHelpText('after', example('backdate /tmp/lab'))
    .action(action(backdate));
  lab
    .command('ledger')
    .description("Print, as JSON, the lab's own record of what has happened to it")
    .argument('<DIR>')
    .option('--reset', 'then start a new record')
    .addOption(new Option('--format <format>').choices(['json']).hideHelp())
    .addHelpText('after', example('ledger /tmp/lab | jq .summary'))
    .action(action(ledger));
  lab
    .command('ssh')
    .description(`Run a command line on a guest as root; exit as it does, or with ${SSH_FAILED} if SSH fails`)
    .argument('<DIR>')
    .argument('<NODE>', "a server's name or POOL/KEY")
    .argument('<COMMAND>')
    .addHelpText('after', example("ssh /tmp/lab worker-nbg1/0 'df -h /'"))
    .action(action(ssh));
}

function defineUp(command: Command): void {
  const choice = (flags: string, description: string, choices: readonly string[]): Option =>
    new Option(flags, description).choices(choices).default(choices[0]);
  command
    .argument('<DIR>', "a new or empty directory, or an ended lab's")
    .option('--control-planes <N>', 'how many control planes, 1 to 5', wholeNumber(1, 5), 1)
    .option('--workers <N>', 'how many workers, 0 to 100', wholeNumber(0, 100), 3)
    .addOption(new Option('--worker-type <type>', "the workers' server type; cax11 by default").choices(TYPES))
    .addOption(choice('--nodes <kind>', 'vm makes each worker a virtual machine', NODE_KINDS))
    .addOption(choice('--layout <name>', 'how the project describes the cluster', LAYOUT_NAMES))
    .option('--module <directory>', 'with --layout hcl: a copy of this root module, which sets the servers', (path) =>
      resolve(path),
    )
    .addOption(
      new Option('--from <file>', 'start the copy of a cluster that "rehearse --save" wrote')
        .argParser((path) => resolve(path))
        .conflicts(['controlPlanes', 'workers', 'workerType', 'nodes', 'layout', 'module', 'datastore']),
    )
    .addOption(choice('--datastore <name>', 'sqlite needs --layout hcl', ['etcd', 'sqlite']))
    .addOption(choice('--terraform <name>', 'which program', ['tofu', 'terraform']).env('TERRAFORM_BINARY_NAME'))
    .addOption(choice('--provider <kind>', 'which hcloud provider', ['stand-in', 'real']))
    .option(
      '--provider-binary <path>',
      'the real provider, if not from its registry (env: K3S_RESCALE_HCLOUD_PROVIDER)',
    )
    .option('--owner <pid>', 'end the lab when this process ends', wholeNumber(1, LARGEST_PID))
    .addOption(formatOption())
    .addHelpText('after', example('up /tmp/lab --control-planes 3 && cd /tmp/lab && . ./lab.env'))
    .action(action(up));
}

async function up(directory: string, options: Omit<LabSettings, 'directory'> & { format: Format }): Promise<void> {
  const fromEnvironment = options.provider === 'real' ? process.env.K3S_RESCALE_HCLOUD_PROVIDER : undefined;
  const binary = options.providerBinary ?? fromEnvironment;
  const interrupted = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupted.abort());

  const settings = { ...options, directory, providerBinary: binary ? resolve(binary) : undefined };
  await labUp(settings, { onProgress: printProgress, signal: interrupted.signal });

  const servers = await askLab(directory, 'nodes', {});
  const rows = servers.map(({ name, node, id }) => [name, node ?? '', String(id)]);
  const text = `${table([['SERVER', 'NODE', 'ID'], ...rows])}

The lab is up, after ${formatDuration(performance.now())}.
  Use it:  cd ${shellWord(directory)} && . ./lab.env
  End it:  k3s-rescale lab down ${shellWord(directory)}`;
  print(options.format, { directory, servers }, text);
}

async function down(directory: string): Promise<void> {
  const wasRunning = isLabDirectory(directory) && (await labDown(directory));
  printResult(
    wasRunning ? `The lab has ended. Its project is still in ${directory}.` : `No lab is running in ${directory}.`,
  );
}

async function fault(
  directory: string,
  name: string | undefined,
  node: string | undefined,
  { clear, format }: { clear?: boolean; format: Format },
): Promise<void> {
  if (clear && name !== undefined) throw new UsageError('--clear turns all faults off, so it takes no name.');
  if (clear) {
    await askLab(directory, 'clearFaults', {});
    print(format, { cleared: true }, 'All faults are off.');
  } else if (name === undefined) {
    const kindsWith = (each: string): string =>
      NODE_KINDS.filter((kind) => FAULTS_OF[kind].some((one) => one === each)).join(', ');
    const rows = Object.entries(FAULTS).map(([each, effect]) => [each, kindsWith(each), effect]);
    print(format, FAULTS, table([['FAULT', 'NODES', 'WHAT HAPPENS'], ...rows]));
  } else {
    if (!isFault(name)) throw new UsageError(`There is no fault "${name}".${didYouMean(name, Object.keys(FAULTS))}`);
    const { server } = await askLab(directory, 'fault', { name, node });
    const where = server ?? 'every node';
    const text = name === 'resized-in-console' ? `${where} was resized, and is back.` : `${name} is on for ${where}.`;
    print(format, { fault: name, server: server ?? null }, text);
  }
}

async function stock(directory: string, type: string, wanted: Stock): Promise<void> {
  await askLab(directory, 'stock', { type, stock: wanted });
  printResult(`${type} is ${wanted.replaceAll('-', ' ')}.`);
}

async function backdate(directory: string, node: string | undefined): Promise<void> {
  printResult(
    `These servers are now older than the price rise: ${(await askLab(directory, 'backdate', { node })).join(', ')}.`,
  );
}

async function ledger(directory: string, { reset = false }: { reset?: boolean }): Promise<void> {
  printJson(await askLab(directory, 'ledger', { reset }));
}

async function ssh(directory: string, node: string, command: string): Promise<void> {
  const [route, { runOverSsh }] = await Promise.all([
    askLab(directory, 'route', { node }),
    import('../../../lab/ssh-run.js'),
  ]);
  const { stdin, stdout, stderr } = process;
  try {
    process.exitCode = await runOverSsh(route, command, { stdin: stdin.isTTY ? undefined : stdin, stdout, stderr });
  } catch (error) {
    printProgress(`SSH to ${node} failed: ${messageOf(error)}.`);
    process.exitCode = SSH_FAILED;
  }
}

/** Makes DIR absolute, and turns the lab's usage errors into ours, so that the command exits 2. */
function action<Rest extends unknown[]>(run: (directory: string, ...rest: Rest) => Promise<void>): typeof run {
  return async (directory, ...rest) => {
    if (directory === '') throw new UsageError("DIR is empty. Name the lab's directory.");
    await run(resolve(directory), ...rest).catch((error: unknown) => {
      throw error instanceof LabUsageError ? new UsageError(error.message) : error;
    });
  };
}

function print(format: Format, result: object, text: string): void {
  if (format === 'json') printJson(result);
  else printResult(text);
}

function isFault(name: string): name is FaultName {
  return Object.hasOwn(FAULTS, name);
}

function example(args: string): string {
  return `\nExample:\n  k3s-rescale lab ${args}`;
}
