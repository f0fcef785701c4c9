#!/usr/bin/env node
import { createRequire } from 'node:module';

type Program = typeof import('./program.js');

const args = process.argv.slice(2);
// The gate runs on every pull request, so the build also joins its modules into one file, which loads in half the time.
const { run } =
  args[0] === 'assert-plan' ? (createRequire(import.meta.url)('./gate.cjs') as Program) : await import('./program.js');
await run(args);
