import { Command, type Option } from 'commander';
import { format, resolveConfig } from 'prettier';
import { addControlOptions } from '../../scripts/cli/control-options.js';
import { addClusterOptions } from '../../scripts/cli/options.js';
import { leavesOf, nameOf } from '../support/manual.js';

/** Flags that many commands take, and that are listed once. */
const SHARED = [
  { title: 'Cluster flags', options: addClusterOptions(new Command()).options },
  { title: 'Control flags', options: addControlOptions(new Command()).options },
];

/** docs/commands.md, from the definitions that `--help` prints. */
export async function commandsPage(program: Command, filepath: string): Promise<string> {
  const parts = [
    '# Commands and flags',
    '<!-- Written by `npm run docs`, from the definitions in scripts/cli. -->',
    "Each command's `--help` adds examples, and `k3s-rescale --version` prints the version. A node is a server's name or\n`POOL/KEY`. Risks, settings, exit codes and JSON are in the [reference](reference.md).",
    ...leavesOf(program).flatMap(section),
    ...SHARED.flatMap(({ title, options }) => [`## ${title}`, table(options.map(optionRow))]),
  ];
  return format(parts.join('\n\n'), { ...(await resolveConfig(filepath)), filepath });
}

function section(command: Command): string[] {
  const shown = command.options.filter(({ hidden }) => !hidden);
  const shared = SHARED.filter(({ options }) => options.every((option) => shown.some(isSameAs(option))));
  const own = shown.filter((option) => !shared.some(({ options }) => options.some(isSameAs(option))));
  const links = shared.map(({ title }) => `[${title.toLowerCase()}](#${title.toLowerCase().replace(' ', '-')})`);
  const rows = [
    ...command.registeredArguments.map((argument) => {
      const name = `${argument.name()}${argument.variadic ? '...' : ''}`;
      return [argument.required ? `<${name}>` : `[${name}]`, new Command().createHelp().argumentDescription(argument)];
    }),
    ...own.map(optionRow),
  ];
  return [
    `## ${nameOf(command)}`,
    `${command.description()}.${links.length > 0 ? ` Takes the ${links.join(' and the ')}.` : ''}`,
    ...(rows.length > 0 ? [table(rows)] : []),
  ];
}

const isSameAs = (one: Option) => (other: Option) => one.flags === other.flags && one.description === other.description;

function optionRow(option: Option): string[] {
  if (option.long === '--accept') return [option.flags, 'go ahead despite this [risk](reference.md#risks); repeatable'];
  return [option.flags, new Command().createHelp().optionDescription(option).replace(/[<*~]/g, '\\$&')];
}

function table(rows: string[][]): string {
  const lines = rows.map(([term, meaning]) => [`\`${term}\``, meaning!].map((cell) => cell.replaceAll('|', '\\|')));
  return [['Give', 'Meaning'], ['-', '-'], ...lines].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
