// Holds the manual to the code, with no lab. walk.e2e.test.ts runs its commands.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CommanderError } from 'commander';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { RISKS } from '../../model/consent/concern.js';
import { settingsSchema } from '../../model/settings/settings.js';
import { buildProgram } from '../../scripts/cli/program.js';
import { ROOT } from '../support/command.js';
import { argumentsOf, blocksOf, leavesOf, linesOf, PAGES, proseOf, readPage } from '../support/manual.js';
import { commandsPage } from './commands-page.js';

describe.each(PAGES)('%s', (page) => {
  test('its links and anchors resolve', () => {
    const links = [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
    const broken = links.filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });

  test('the command takes each line that it shows, and its npm scripts exist', async () => {
    const lines = blocksOf(page, 'sh').flatMap(linesOf);
    const mentions = [...proseOf(page).matchAll(/`(k3s-rescale [^`]+)`/g)].map(([, line]) => line!);
    for (const line of lines) expect(await objectionTo(line), line).toBeUndefined();
    // A sentence may name a command without its arguments.
    for (const line of mentions) expect((await objectionTo(line)) ?? 'missing', line).toMatch(/missing|outputHelp/);

    const scripts = [...readPage(page).matchAll(/npm run ([\w:]+)/g)].map(([, name]) => name);
    expect(Object.keys(JSON.parse(readPage('package.json')).scripts)).toEqual(expect.arrayContaining(scripts));
  });
});

test('the README links to every page', () => {
  expect(PAGES.slice(1).filter((page) => !proseOf('README.md').includes(`](${page})`))).toEqual([]);
});

test('commands.md is current; if not, run "npm run docs"', async () => {
  const path = join(ROOT, 'docs/commands.md');
  await expect(await commandsPage(await buildProgram(() => true), path)).toMatchFileSnapshot(path);
});

describe('reference.md', () => {
  const rows = new Map(
    [...readPage('docs/reference.md').matchAll(/^\| `([^`]+)` +\| (.*?) *\|/gm)].map(([, key, cell]) => [key, cell]),
  );
  const absent = (names: string[]) => names.filter((name) => !rows.has(name));

  test('has every risk', () => {
    expect(absent(Object.keys(RISKS))).toEqual([]);
  });

  test('has every setting, with its default', () => {
    const settings = settingsIn(z.toJSONSchema(settingsSchema, { io: 'input' }));
    expect(absent(settings.map(([key]) => key))).toEqual([]);
    for (const [key, value] of settings) {
      if (value !== undefined) expect(parse(rows.get(key)!.replaceAll('`', '')), key).toEqual(value);
    }
  });

  test('has every type of event', () => {
    const types = [
      ...found(/readonly type: '([\w-]+)'/g, ['runbooks/engine/events.ts']),
      ...found(/entry\('([\w-]+)'/g, ['model/run/log.ts']),
    ];
    expect(absent(types)).toEqual([]);
  });

  test("has each of the product's own environment variables", () => {
    const names = found(/\b(K3S_RESCALE_\w+)/g, sourcesIn('model', 'clients', 'runbooks', 'scripts', 'lab'));
    const text = readPage('docs/reference.md') + readPage('docs/controls.md');
    expect(names.filter((name) => !text.includes(`\`${name}\``))).toEqual([]);
  });
});

describe('each refusal, warning and note is explained', () => {
  const RULE =
    /(?:\b(?:rule:|rule =|(?:refusal|refuse|warning)\(|(?<!function )about\([^']*)|\bWOULD_NOT_START =)\s*'([\w-]+)'/g;
  /** The rules of a command that has a page of its own may be there. Any other file's must be on the preflight's. */
  const OWN_PAGES = Object.entries({
    'model/kubelet/': 'docs/kubelet.md',
    'runbooks/procedures/kubelet/': 'docs/kubelet.md',
    'runbooks/procedures/restore/': 'docs/snapshots.md',
    'model/cluster/': 'docs/cluster-yaml.md',
  });
  const sources = sourcesIn('model', 'runbooks');
  const pageOf = (file: string) => OWN_PAGES.find(([folder]) => file.startsWith(folder))?.[1] ?? 'docs/preflight.md';

  test.each([...new Set(sources.map(pageOf))])('in %s', (page) => {
    const text = readPage(page) + readPage('docs/preflight.md');
    const rules = found(
      RULE,
      sources.filter((file) => pageOf(file) === page),
    );
    expect(rules.filter((rule) => !text.includes(`\`${rule}\``))).toEqual([]);
  });
});

/** What the real parser says against a line, with nothing run. */
async function objectionTo(line: string): Promise<string | undefined> {
  const args = argumentsOf(line);
  if (!args || args.includes('--version')) return undefined;
  const program = await buildProgram((name) => name === args[0]);
  const silent = { writeOut: () => {}, writeErr: () => {} };
  for (const command of [program, ...program.commands]) command.configureOutput(silent);
  for (const command of leavesOf(program)) command.configureOutput(silent).action(() => {});
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) return `${error.code}: ${error.message}`;
  }
}

/** As GitHub makes them from the headings. */
function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

/** Each dotted key, with its default. The kubelet section has a page of its own. */
function settingsIn(schema: z.core.JSONSchema.JSONSchema, prefix = ''): [string, unknown][] {
  return Object.entries(schema.properties ?? {}).flatMap(([key, value]): [string, unknown][] => {
    const child = value as z.core.JSONSchema.JSONSchema;
    return child.properties && key !== 'kubelet'
      ? settingsIn(child, `${prefix}${key}.`)
      : [[prefix + key, child.default]];
  });
}

function sourcesIn(...directories: string[]): string[] {
  return directories
    .flatMap((directory) =>
      readdirSync(join(ROOT, directory), { recursive: true, encoding: 'utf8' }).map((file) => join(directory, file)),
    )
    .filter((file) => file.endsWith('.ts'));
}

function found(pattern: RegExp, files: string[]): string[] {
  const names = files.flatMap((file) => [...readPage(file).matchAll(pattern)].map(([, name]) => name!));
  expect(names).not.toEqual([]);
  return [...new Set(names)];
}
