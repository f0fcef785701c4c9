// Joins the command line and `assert-plan` into one file: loading their modules one by one takes longer than judging a plan.
import { readFileSync } from 'node:fs';
import { build } from 'rolldown';

/** The packages that are copied in. */
const LICENCES = ['commander/LICENSE', 'fastest-levenshtein/LICENSE.md'];

/** The other commands, and what only a binary plan needs. */
const LOADED_AS_USUAL = [/^\.\/commands\/(?!assert-plan\.js)/, /^\.\/program\.js$/];

/** What this list loads is never needed by the gate. */
const PROCEDURE_LIST = /procedures\/list\.js$/;

const banner = LICENCES.map((file) => `/*! ${file}\n${readFileSync(`node_modules/${file}`, 'utf8')}*/`).join('\n');

await build({
  input: './dist/scripts/cli/program.js',
  platform: 'node',
  external: (id, importer) =>
    LOADED_AS_USUAL.some((pattern) => pattern.test(id)) || PROCEDURE_LIST.test(importer ?? ''),
  output: { file: 'dist/scripts/cli/gate.cjs', format: 'cjs', codeSplitting: false, banner },
});
