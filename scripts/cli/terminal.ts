import { closeSync, fstatSync } from 'node:fs';
import { isatty } from 'node:tty';

/** Whether there was a terminal to read from, and it has gone. */
export function terminalHasClosed(): boolean {
  return process.stdin.isTTY && !isatty(0);
}

/**
 * From now on SIGHUP does not kill us. A closing terminal sends it late, and often twice, when whoever was listening
 * has already stopped and there is only the record left to write.
 */
export function outliveTerminal(): void {
  if (!process.listeners('SIGHUP').includes(ignore)) process.on('SIGHUP', ignore);
}

/** For the very end. Node then restores each terminal's modes, and aborts if it has gone, unless we have closed it. */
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
  // Having a listener is all that it takes.
}
