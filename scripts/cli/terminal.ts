import { closeSync, fstatSync } from 'node:fs';
import { isatty } from 'node:tty';

/** Whether stdin was a terminal that has closed since. */
export function terminalHasClosed(): boolean {
  return process.stdin.isTTY && !isatty(0);
}

/**
 * Ignores SIGHUP from now on. A closing terminal sends it late and often twice, when the other handlers are gone and
 * only the run log is left to write.
 */
export function outliveTerminal(): void {
  if (!process.listeners('SIGHUP').includes(ignore)) process.on('SIGHUP', ignore);
}

/**
 * Call this at exit. Node then restores each terminal's modes, and aborts if a terminal has gone and its descriptor is
 * still open.
 */
export function releaseClosedTerminal(): void {
  for (const descriptor of [0, 1, 2]) {
    try {
      if (fstatSync(descriptor).isCharacterDevice() && !isatty(descriptor)) closeSync(descriptor);
    } catch {
      // It is closed already.
    }
  }
}

function ignore(): void {
  // Any listener keeps the signal from ending the process.
}
