// Joins the command line and `assert-plan` into one file: loading their modules one by one takes longer than judging a plan.
import { build } from 'rolldown';

/** Packages, the other commands, and what only a binary plan needs. */
const LOADED_AS_USUAL = [/^[^./]/, /^\.\/commands\/(?!assert-plan\.js)/, /^\.\/program\.js$/];

await build({
  input: './dist/scripts/cli/program.js',
  platform: 'node',
  external: LOADED_AS_USUAL,
  output: { file: 'dist/scripts/cli/gate.cjs', format: 'cjs', codeSplitting: false },
});
