import { spawnSync } from 'node:child_process';
import { readdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const ROOT = join(import.meta.dirname, '../..');
/** Its time is when the last whole build that was made for tests began. */
const STAMP = join(ROOT, 'dist/.built-for-tests');
const NOT_SOURCES = /^(\..*|dist|docs|examples|node_modules|test|cdktf\.out|vitest\.config\.ts|.*\.md)$/;

/** Runs once before the tests that use dist/, and builds if anything has changed since. */
export function setup(): void {
  const builtAt = statSync(STAMP, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const sources = readdirSync(ROOT).filter((name) => !NOT_SOURCES.test(name));
  if (!sources.some((name) => hasChanged(join(ROOT, name), builtAt))) return;

  console.error('Building, because dist/ may be older than the sources.');
  const began = new Date();
  const { status } = spawnSync('npm', ['run', '--silent', 'build'], { cwd: ROOT, stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new Error('The build failed, so no test was run.');
  writeFileSync(STAMP, '');
  utimesSync(STAMP, began, began);
}

/** A directory's own time tells of a file that was removed or renamed. */
function hasChanged(path: string, since: number): boolean {
  const stats = statSync(path);
  if (stats.mtimeMs >= since) return true;
  return stats.isDirectory() && readdirSync(path).some((name) => hasChanged(join(path, name), since));
}
