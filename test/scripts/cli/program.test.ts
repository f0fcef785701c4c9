import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { buildProgram } from '../../../scripts/cli/program.js';

const everyCommand = (command: Command): Command[] => [command, ...command.commands.flatMap(everyCommand)];
const nameOf = (command: Command): string =>
  command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
const commands = everyCommand(await buildProgram(() => true)).map((command) => [nameOf(command), command] as const);

test.each(commands)('the help of %s has an example of it', (name, command) => {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  expect(help.split(/^Examples?:/m)[1]).toContain(name);
});

test.each([
  [['resize'], "error: unknown command 'resize'\n"],
  [['apply', '--force'], "error: unknown option '--force'\n"],
  [['plan', '--node=a'], "error: unknown option '--node=a'\n"],
  [['plan', '--roll'], "error: unknown option '--roll'\n(Did you mean --role?)\n"],
  [['aply'], "error: unknown command 'aply'\n(Did you mean apply?)\n"],
])('%j gets a suggestion only if it is a typo', async (args, expected) => {
  const program = await buildProgram((name) => name === args[0]);
  const written: string[] = [];
  for (const command of everyCommand(program)) command.configureOutput({ writeErr: (text) => written.push(text) });
  await expect(program.parseAsync(args, { from: 'user' })).rejects.toThrow();
  expect(written[0]).toBe(expected);
});
