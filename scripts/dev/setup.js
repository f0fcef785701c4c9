// Lets `npm test` and `npm run demo` work on a fresh clone. This is JavaScript because nothing is compiled yet.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';

const root = join(import.meta.dirname, '../..');
// `npm ci` builds too.
const args = existsSync(join(root, 'node_modules/typescript')) ? ['run', '--silent', 'build'] : ['ci', '--include=dev'];
process.exitCode = spawnSync('npm', args, { cwd: root, stdio: ['ignore', 2, 2] }).status ?? 1;
