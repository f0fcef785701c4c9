#!/usr/bin/env node
import { createRequire } from 'node:module';

type Program = typeof import('./program.js');

// The build bundles program.js twice: into a few files for all commands, and into one faster file for `assert-plan`.
const JOINED = '../joined/program.js';
const args = process.argv.slice(2);
const { run } = (
  args[0] === 'assert-plan' ? createRequire(import.meta.url)('./gate.cjs') : await import(JOINED)
) as Program;
await run(args);
