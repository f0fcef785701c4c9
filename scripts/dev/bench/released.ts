import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { printProgress } from '../../cli/output/print.js';

/** The first release, against which `plan` and `status` are measured. */
export const RELEASED = '6cb1726';

/** Builds that commit from this clone's history, and returns the path of its command. */
export function buildReleased(scratch: string): string {
  printProgress(`Building commit ${RELEASED}.`);
  const [archive, directory] = [join(scratch, 'released.tar'), join(scratch, 'released')];
  mkdirSync(directory);
  execFileSync('git', ['archive', `--output=${archive}`, RELEASED]);
  execFileSync('tar', ['-xf', archive], { cwd: directory });
  execFileSync('npm', ['ci'], { cwd: directory, stdio: 'pipe' });
  return join(directory, 'dist/scripts/cli/main.js');
}
