// Runs actionlint, with shellcheck, on our own workflows and on those that users copy.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { ensurePrograms } from '../../lab/programs/programs.js';
import { printProgress } from '../cli/output/print.js';

const { actionlint, shellcheck } = await ensurePrograms(['actionlint', 'shellcheck'], { onProgress: printProgress });

const workflows = ['.github/workflows', 'examples/workflows'].flatMap((directory) =>
  readdirSync(directory).map((name) => join(directory, name)),
);

// actionlint checks an action's metadata, but not its scripts.
const actionSchema = z.object({ runs: z.object({ steps: z.array(z.object({ run: z.string() })) }) });
const { steps } = actionSchema.parse(parse(readFileSync('action.yml', 'utf8'))).runs;

// GitHub has had this key since May 2026, and actionlint 1.7.12 does not know it.
const NEWER_THAN_ACTIONLINT = 'unexpected key "queue" for "concurrency" section';

const results = [
  spawnSync(actionlint, ['-shellcheck', shellcheck, '-ignore', NEWER_THAN_ACTIONLINT, ...workflows], {
    stdio: 'inherit',
  }),
  ...steps.map(({ run }) =>
    spawnSync(shellcheck, ['--shell=bash', '-'], { input: `set -eo pipefail\n${run}`, stdio: ['pipe', 1, 2] }),
  ),
];
if (results.some(({ status }) => status !== 0)) process.exitCode = 1;
