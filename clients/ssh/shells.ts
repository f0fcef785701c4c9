import { randomUUID } from 'node:crypto';
import { on } from 'node:events';
import type { Readable } from 'node:stream';
import { type CommandResult, shellLine } from './remote-host.js';
import { startTethered, type Tethered } from './tether.js';

const IDLE_MS = 1000;

/**
 * Runs short local commands in tethered shells, and uses a shell again if the next command comes soon. Starting a child
 * of our own blocks this process for several milliseconds, and more the more memory it has.
 */
export class Shells {
  private readonly idle: Tethered[] = [];
  private closing: NodeJS.Timeout | undefined;

  /** If `signal` is aborted, the command is ended with all that it has started. */
  async run(argv: readonly string[], signal: AbortSignal): Promise<CommandResult> {
    const shell = this.idle.pop() ?? startShell();
    const { stdin, stdout, stderr } = shell.child;
    const mark = randomUUID();
    try {
      stdin.write(`${shellLine(argv)} </dev/null; code=$?; echo ${mark}$code; echo ${mark}$code >&2\n`);
      const [printed, said] = await Promise.all([readUpTo(mark, stdout, signal), readUpTo(mark, stderr, signal)]);
      this.idle.push(shell);
      clearTimeout(this.closing);
      this.closing = setTimeout(() => this.close(), IDLE_MS).unref();
      return { code: printed.code, stdout: printed.text, stderr: said.text };
    } catch (error) {
      shell.end();
      throw error;
    }
  }

  /** Ends the shells that wait for a command. */
  close(): void {
    for (const shell of this.idle.splice(0)) {
      shell.release();
      const { stdin, stdout, stderr } = shell.child;
      stdin.end();
      // A daemon that a command has started may keep these open.
      for (const stream of [stdout, stderr]) stream.destroy();
    }
  }
}

function startShell(): Tethered {
  const shell = startTethered(['/bin/sh']);
  // A shell that could not start closes its output, which is reported.
  shell.child.on('error', () => undefined);
  for (const stream of [shell.child.stdout, shell.child.stderr]) stream.setEncoding('utf8');
  return shell;
}

async function readUpTo(mark: string, stream: Readable, signal: AbortSignal): Promise<{ text: string; code: number }> {
  const end = new RegExp(`${mark}(\\d+)\n`);
  let text = '';
  for await (const [chunk] of on(stream, 'data', { signal, close: ['close'] })) {
    text += String(chunk);
    const found = end.exec(text);
    if (found) return { text: text.slice(0, found.index), code: Number(found[1]) };
  }
  throw new Error('its shell ended');
}
