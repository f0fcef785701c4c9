// Builds, and first installs the build tools if need be: in a fresh clone, and in the one that npm makes for a global
// install from git. This is JavaScript because nothing is compiled yet.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';

const root = join(import.meta.dirname, '../..');
const { npm_config_global: global, npm_config_install_links: copies, _PACOTE_NO_PREPARE_: gitUrl } = process.env;

if (existsSync(join(root, 'node_modules/typescript'))) {
  npm('run', '--silent', 'build');
} else if (global === 'true' && gitUrl && copies !== 'true') {
  // npm would report success, and leave a link to a temporary clone that it has deleted.
  process.stderr.write('A global install from git needs one more flag: npm install --global --install-links URL\n');
  process.exitCode = 1;
} else {
  // This builds too, through `prepare`.
  npm('ci', '--include=dev', '--global=false');
}

function npm(...args) {
  process.exitCode = spawnSync('npm', args, { cwd: root, stdio: ['ignore', 2, 2] }).status ?? 1;
}
