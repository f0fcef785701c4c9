import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { ROOT } from './command.js';

export const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

const FENCE = /^```(\w*)\n(.*?)^```$/gms;

export const readPage = (page: string) => readFileSync(join(ROOT, page), 'utf8');
export const proseOf = (page: string) => readPage(page).replace(FENCE, '');

export function blocksOf(page: string, language: string): string[] {
  return [...readPage(page).matchAll(FENCE)].filter((match) => match[1] === language).map((match) => match[2]!);
}

/** The lines of an `sh` block, without comments. */
export function linesOf(block: string): string[] {
  return block.split('\n').flatMap((line) => line.replace(/(^|\s+)#.*/, '') || []);
}

/** What a line gives `k3s-rescale`, up to any pipe or redirection. Undefined if it runs something else. */
export function argumentsOf(line: string): string[] | undefined {
  const [program, ...words] = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  if (!/^(\S+\/\.bin\/)?k3s-rescale$/.test(program ?? '')) return undefined;
  const end = words.findIndex((word) => /^[|>&;]/.test(word));
  return words.slice(0, end === -1 ? undefined : end).map((word) => word.replace(/^(["'])(.*)\1$/, '$2'));
}

/** The commands that do something, such as `apply` and `lab up`. */
export function leavesOf(command: Command): Command[] {
  return command.commands.length === 0 ? [command] : command.commands.flatMap(leavesOf);
}

export function nameOf(command: Command): string {
  return command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
}
