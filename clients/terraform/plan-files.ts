import { lstatSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasEnded } from '../workstation/process.js';
import { PLAN_DIRECTORY_PREFIX as PREFIX } from '../workstation/this-machine.js';

/** A private directory for plan files, which hold every secret of the state. */
export class PlanFiles {
  private directory: string | undefined;
  private count = 0;

  next(name: string): string {
    this.directory ??= mkdtempSync(join(tmpdir(), `${PREFIX}${process.pid}-`));
    return join(this.directory, `${++this.count}-${name}`);
  }

  /** Removes ours, and those that killed runs left behind. */
  remove(): void {
    if (this.directory !== undefined) rmSync(this.directory, { recursive: true, force: true });
    this.directory = undefined;
    for (const name of readdirSync(tmpdir()).filter((entry) => entry.startsWith(PREFIX))) {
      const path = join(tmpdir(), name);
      const isMine = lstatSync(path, { throwIfNoEntry: false })?.uid === process.getuid?.();
      if (isMine && hasEnded(parseInt(name.slice(PREFIX.length)))) rmSync(path, { recursive: true, force: true });
    }
  }
}
