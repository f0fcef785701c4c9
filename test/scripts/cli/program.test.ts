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
