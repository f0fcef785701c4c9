#!/usr/bin/env node
import { createRequire } from 'node:module';

type Program = typeof import('./program.js');

// The build joins program.js and its imports twice: into a few files, and for the gate alone into one that loads faster still.
const JOINED = '../joined/program.js';
const args = process.argv.slice(2);
const { run } = (
  args[0] === 'assert-plan' ? createRequire(import.meta.url)('./gate.cjs') : await import(JOINED)
) as Program;
await run(args);
