import { Command, CommanderError } from 'commander';
import { Failure, messageOf } from '../../model/util/errors.js';
import { nearestName } from '../../model/util/suggest.js';
import { printableLines } from '../../model/util/text.js';
import { COMMANDS } from './commands.js';
import { widthOf, wrap } from './output/wrap.js';
import { releaseClosedTerminal } from './terminal.js';
import { ownVersion } from './version.js';

const EXAMPLES = `
Examples:
  k3s-rescale plan --to cax21    preview a resize: its effects, cost and obstacles
  k3s-rescale apply --to cax21   resize the nodes, one at a time
  k3s-rescale report             print a report of the last run, for a change ticket`;

/** Runs the command that `args` name, and sets the exit code. */
export async function run(args: readonly string[]): Promise<void> {
  // A closed pipe must not end the run while a server is off.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  process.once('exit', releaseClosedTerminal);
  try {
    const wanted = args[0] === 'help' ? args[1] : args[0];
    // Only the command that was asked for is loaded: the CI gate must not pay for the runbooks' start-up.
    const program = await buildProgram((name) => name === wanted);
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = exitCodeFor(error);
  }
}

export async function buildProgram(isWanted: (command: string) => boolean): Promise<Command> {
  const program = new Command('k3s-rescale')
    .description('Resize, replace and scale the nodes of a k3s cluster on Hetzner Cloud, safely.')
    .configureOutput({ outputError: (text, write) => write(withoutWildGuesses(text)) })
    .showHelpAfterError('Add --help to see the usage.')
    .addHelpText('after', EXAMPLES)
    .option('-V, --version', 'print the version')
    .on('option:version', () => {
      process.stdout.write(`${ownVersion()}\n`);
      throw new CommanderError(0, 'commander.version', '');
    })
    .exitOverride();
  for (const { name, summary, load } of COMMANDS) {
    const command = program.command(name).description(summary);
    if (isWanted(name)) (await load()).define(command);
  }
  return program;
}

/** Commander would offer "retire" for "resize", and --format for --force. */
function withoutWildGuesses(error: string): string {
  return error.replace(
    /'([^'=]*)[^']*'\n\(Did you mean (?:one of )?(.*)\?\)/,
    (whole, typed: string, offered: string) => {
      const name = nearestName(typed, offered.split(', '));
      return whole.replace(/\n.*$/, name === undefined ? '' : `\n(Did you mean ${name}?)`);
    },
  );
}

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  process.stderr.write(`${wrap(printableLines(messageOf(error)), widthOf(process.stderr))}\n`);
  return error instanceof Failure ? error.exitCode : 1;
}
