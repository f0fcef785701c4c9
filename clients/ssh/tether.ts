import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Writable } from 'node:stream';
import { SECOND } from '../../model/util/duration.js';

/**
 * A line on descriptor 3 makes the watcher exit. If the descriptor closes instead, as when we die, it kills the whole
 * process group.
 */
const WATCHED = `
(trap '' TERM; read -r _ <&3 && exit; [ -z "$1" ] || rm -rf -- "$1"; kill -s KILL 0) </dev/null >/dev/null 2>&1 &
shift
exec "$@" 3<&-`;

const GRACE = SECOND;

export interface Tethered {
  readonly child: ChildProcessWithoutNullStreams;
  /** Ends the program and all that it has started. */
  end(): void;
  /** Leaves alone what the program, which has exited, left running on purpose. */
  release(): void;
}

/**
 * Starts a program that cannot outlive this process, even after a SIGKILL, and neither can `scratch`. It has no terminal
 * to ask on, and a Ctrl-C does not reach it: a run that is asked to stop still needs its connections.
 */
export function startTethered(argv: readonly string[], env: NodeJS.ProcessEnv = process.env, scratch = ''): Tethered {
  const child = spawn('/bin/sh', ['-c', WATCHED, 'sh', scratch, ...argv], {
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    detached: true,
    env,
  });
  const tether = child.stdio[3] as Writable;
  for (const stream of [child.stdin, tether]) stream.on('error', () => undefined);
  const cut = (): void => void tether.destroy();
  return {
    child,
    end() {
      // ssh passes the signal on to its ProxyCommand, which may have a session to close.
      if (!child.kill('SIGTERM')) cut();
      child.once('exit', cut);
      // A daemon that has left the group may still hold a pipe, which would keep us from exiting.
      setTimeout(() => child.stdio.forEach((stream) => stream?.destroy()), GRACE).unref();
    },
    release: () => void tether.end('\n'),
  };
}
