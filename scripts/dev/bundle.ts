// Joins the command line's modules into a few files: loading them one by one takes longer than many a command's work.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'rolldown';

const INPUT = './dist/scripts/cli/program.js';
/** As deep as the input, so that paths from `import.meta.url` still hold. */
const JOINED = 'dist/scripts/joined';

const IN_THE_GATE = ['commander/LICENSE', 'fastest-levenshtein/LICENSE.md'];
/** The packages that are copied in. Those with native or WebAssembly parts cannot be. */
const IN_THE_REST = [...IN_THE_GATE, 'diff/LICENSE', 'smol-toml/LICENSE', 'yaml/LICENSE', 'zod/LICENSE'];

/** The other commands, and what only a binary plan needs. */
const NOT_FOR_THE_GATE = [/^\.\/commands\/(?!assert-plan\.js)/, /^\.\/program\.js$/];
/** What this list loads is never needed by the gate. */
const PROCEDURE_LIST = /procedures\/list\.js$/;

await build({
  input: INPUT,
  platform: 'node',
  external: (id, importer) =>
    NOT_FOR_THE_GATE.some((pattern) => pattern.test(id)) || PROCEDURE_LIST.test(importer ?? ''),
  output: { file: 'dist/scripts/cli/gate.cjs', format: 'cjs', codeSplitting: false, banner: licences(IN_THE_GATE) },
});

rmSync(JOINED, { recursive: true, force: true });
await build({
  input: INPUT,
  platform: 'node',
  external: (id) => /^(\.\.\/)+lab\//.test(id) || (/^[\w@]/.test(id) && !isCopiedIn(id)),
  output: { dir: JOINED, format: 'esm' },
});
writeFileSync(`${JOINED}/licences.js`, licences(IN_THE_REST));

function isCopiedIn(id: string): boolean {
  return IN_THE_REST.some((file) => file.split('/')[0] === id.split('/')[0]);
}

function licences(files: readonly string[]): string {
  return files.map((file) => `/*! ${file}\n${readFileSync(`node_modules/${file}`, 'utf8')}*/`).join('\n');
}
