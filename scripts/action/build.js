// Builds the action in a bare checkout. It installs only the gate's packages and the bundler, at the lock file's
// versions. This is JavaScript because nothing is compiled yet.
import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const ROOT = join(import.meta.dirname, '../..');
const NEEDED = ['commander', 'fastest-levenshtein', 'rolldown', 'zod', 'zx'];

const scratch = mkdtempSync(join(tmpdir(), 'k3s-rescale-action-'));
try {
  install();
  await bundle();
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

/** `npm ci` leaves out whatever the lock file has that package.json does not ask for. */
function install() {
  const { dependencies, devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const wanted = NEEDED.map((name) => [name, dependencies[name] ?? devDependencies[name]]);
  writeFileSync(join(scratch, 'package.json'), JSON.stringify({ dependencies: Object.fromEntries(wanted) }));
  copyFileSync(join(ROOT, 'package-lock.json'), join(scratch, 'package-lock.json'));
  const args = ['ci', '--ignore-scripts', '--include=dev', '--prefer-offline', '--no-audit', '--no-fund'];
  if (spawnSync('npm', args, { cwd: scratch, stdio: 'inherit' }).status !== 0) {
    throw new Error("npm could not install the gate's packages.");
  }
}

async function bundle() {
  const bundler = createRequire(join(scratch, 'package.json')).resolve('rolldown');
  const { build } = await import(pathToFileURL(bundler).href);
  await build({
    input: join(ROOT, 'scripts/action/main.ts'),
    platform: 'node',
    resolve: { modules: [join(scratch, 'node_modules')] },
    // An import that is not found would otherwise be a warning here, and a crash later.
    onLog: (level, log, handle) => handle(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log),
    output: { file: join(ROOT, 'dist/scripts/action/main.js'), format: 'esm', codeSplitting: false },
  });
}
