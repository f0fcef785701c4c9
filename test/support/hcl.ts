import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { openPlaces } from '../../clients/terraform/places.js';
import { draftEdit, type Problem } from '../../model/hcl/draft.js';
import type { HclEdit } from '../../model/hcl/edit.js';
import type { Goal } from '../../model/hcl/forecast.js';
import { loadParser } from '../../model/hcl/parse.js';
import { Sources } from '../../model/hcl/sources.js';
import { scratchDirectory } from './command.js';

export type Files = Record<string, string | Buffer>;

export const server = (name: string, ...lines: string[]) =>
  `resource "hcloud_server" "${name}" {\n${lines.map((line) => `  ${line}\n`).join('')}}\n`;
export const variable = (name: string, value = '"cax11"') => `variable "${name}" { default = ${value} }\n`;

export function writeFiles(files: Files, directory = scratchDirectory()): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
  return directory;
}

/** `servers` gives each address a type, such as `cax11`, or a wish, such as `cax11>cax21`. */
export function goalsFor(servers: Record<string, string>): Goal[] {
  return Object.entries(servers).map(([address, types]) => {
    const [configured, wanted = configured] = types.split('>') as [string, string?];
    return { address, argument: 'server_type', configured, wanted };
  });
}

export async function problemIn(directory: string, goals: Goal[], flags: string[] = []): Promise<Problem> {
  return {
    sources: new Sources(openPlaces(directory, flags, 'tofu'), await loadParser()),
    variables: new Map(),
    goals,
  };
}

/** The draft, with each file that it changes. */
export async function drafted(files: Files, servers: Record<string, string> | Goal[], flags?: string[]) {
  const goals = Array.isArray(servers) ? servers : goalsFor(servers);
  const draft = draftEdit(await problemIn(writeFiles(files), goals, flags));
  return { ...draft, texts: Object.fromEntries(draft?.rewrites.map(({ file, text }) => [file.name, text]) ?? []) };
}

/** Does what the printed edits say. */
export function pasted(text: string, edits: readonly HclEdit[]): string {
  const lines = text.split('\n');
  for (const { line, replaces, hcl } of edits.toReversed()) lines.splice(line! - 1, replaces!, hcl);
  return lines.join('\n');
}
