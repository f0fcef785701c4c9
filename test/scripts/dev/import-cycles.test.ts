import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Linter } from 'eslint';
import tseslint from 'typescript-eslint';
import { describe, expect, test } from 'vitest';
import { noImportCycles } from '../../../scripts/dev/import-cycles.js';
import { scratchDirectory } from '../../support/command.js';

/** Lints a small project, in which the folders of `app/` and `lib/` are held apart and those of `lab/` are not. */
function lint(files: Record<string, string>): string[] {
  const root = scratchDirectory();
  const options = { root, files: ['app', 'lib', 'lab'], folders: ['app', 'lib'] };
  for (const directory of [...options.files, ...Object.keys(files).map(dirname)])
    mkdirSync(join(root, directory), { recursive: true });
  for (const [file, text] of Object.entries(files)) writeFileSync(join(root, file), text);
  const config: Linter.Config = {
    files: ['**/*.{js,ts}'],
    languageOptions: { parser: tseslint.parser },
    plugins: { local: { rules: { cycles: noImportCycles } } },
    rules: { 'local/cycles': ['error', options] },
  };
  const linter = new Linter({ cwd: root });
  return Object.entries(files).flatMap(([file, text]) =>
    linter.verify(text, config, join(root, file)).map(({ line, message }) => `${file}:${line} ${message}`),
  );
}

const places = (files: Record<string, string>) => lint(files).map((problem) => problem.split(' ')[0]);
const uses = (...names: string[]) => names.map((name) => `import '${name}.js';`).join('\n');

describe('between files', () => {
  test.each([
    "import { a } from './a.js';",
    "import type { A } from './a.js';",
    "import { type A } from './a.js';",
    "export * from './a.js';",
    "export type { A } from './a.js';",
    "type A = import('./a.js').A;",
  ])('%s closes a cycle', (line) => {
    expect(places({ 'lab/a.ts': uses('./b'), 'lab/b.ts': line })).toEqual(['lab/a.ts:1', 'lab/b.ts:1']);
  });

  test.each(["await import('./a.js');", "// import './a.js';", 'const text = "import \'./a.js\'";', "import 'a.js';"])(
    '%s does not',
    (line) => {
      expect(lint({ 'lab/a.ts': uses('./b'), 'lab/b.ts': line })).toEqual([]);
    },
  );

  test('a long cycle is spelled out, and a file that only leads into it is not blamed', () => {
    const files = { 'app/a.ts': uses('./leaf', './b'), 'app/b.js': uses('./c'), 'app/c.ts': uses('./a') };
    const problems = lint({ ...files, 'app/leaf.ts': '', 'app/main.ts': uses('./a') });
    expect(problems).toHaveLength(3);
    expect(problems[0]).toBe(
      'app/a.ts:2 These files import each other: app/a.ts -> app/b.js -> app/c.ts -> app/a.ts. Move what they share into a file below them.',
    );
  });

  test('a file that imports itself is a cycle, and two ways to one file are not', () => {
    expect(places({ 'app/a.ts': uses('./a') })).toEqual(['app/a.ts:1']);
    expect(lint({ 'app/a.ts': uses('./b', './c'), 'app/b.ts': uses('./c'), 'app/c.ts': '' })).toEqual([]);
  });
});

describe('between folders', () => {
  const crossed = (parent: string) => ({
    [`${parent}/x/a.ts`]: uses('../y/deep/b'),
    [`${parent}/y/c.ts`]: uses('../x/d'),
  });

  test('siblings may not import each other, though no file is in a cycle', () => {
    expect(lint(crossed('app'))).toEqual([
      'app/x/a.ts:1 These folders import each other: app/x/ -> app/y/ -> app/x/. The way back is app/y/c.ts importing app/x/d.ts.',
      'app/y/c.ts:1 These folders import each other: app/y/ -> app/x/ -> app/y/. The way back is app/x/a.ts importing app/y/deep/b.ts.',
    ]);
  });

  test('that holds at every depth, in the directories that are named', () => {
    expect(lint(crossed('app/one/two'))).toHaveLength(2);
    expect(lint({ 'app/a.ts': uses('../lib/b'), 'lib/c.ts': uses('../app/d') })).toHaveLength(2);
    expect(lint(crossed('lab'))).toEqual([]);
  });

  test('a third folder does not hide a cycle, and neither does a file beside them', () => {
    const back = { 'app/y/c.ts': uses('../x/d') };
    expect(lint({ 'app/x/a.ts': uses('../z/b'), 'app/z/e.ts': uses('../y/f'), ...back })).toHaveLength(3);
    expect(places({ 'app/x/a.ts': uses('../loose'), 'app/loose.ts': uses('./y/f'), ...back })).toEqual([
      'app/x/a.ts:1',
      'app/y/c.ts:1',
    ]);
  });

  test('one folder and the files beside it may use each other', () => {
    expect(lint({ 'app/x/a.ts': uses('../loose'), 'app/loose.ts': uses('./x/b', './y/c') })).toEqual([]);
  });
});
