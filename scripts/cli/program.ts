import { Command, CommanderError } from 'commander';
import { Failure, messageOf } from '../../model/errors.js';
import { printableLines } from '../../model/text.js';
import { COMMANDS } from './commands.js';

/** Runs the command that `args` name, and sets the exit code. */
export async function run(args: readonly string[]): Promise<void> {
  // A reader that has gone away must not end a run with a server off.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  try {
    await (await buildProgram(args)).parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = exitCodeFor(error);
  }
}

async function buildProgram(args: readonly string[]): Promise<Command> {
  const program = new Command('k3s-rescale')
    .description('Resize the nodes of a k3s cluster on Hetzner Cloud in place, one at a time.')
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();
  const wanted = args[0] === 'help' ? args[1] : args[0];
  for (const { name, summary, load } of COMMANDS) {
    const command = program.command(name).description(summary);
    // Only the command that was asked for is loaded: the CI gate must not pay for the runbooks' start-up.
    if (name === wanted) (await load()).define(command);
  }
  return program;
}

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  process.stderr.write(`${printableLines(messageOf(error))}\n`);
  return error instanceof Failure ? error.exitCode : 1;
}
