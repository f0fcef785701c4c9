import { createInterface } from 'node:readline';
import { PassThrough, Readable } from 'node:stream';
import type { ServerChannel, Session } from 'ssh2';
import { fileError } from '../files.js';
import type { Context, Sink } from '../shell/process.js';
import { sourceOf } from '../shell/streams.js';

export type Streams = Pick<Context, 'stdin' | 'stdout' | 'stderr'>;

/** Runs a command line. Without an exit code, the client is told nothing. */
type Execute = (command: string, streams: Streams) => Promise<number | undefined>;

/** Serves `ssh HOST COMMAND`, and a login without a terminal, in which each line is a command of its own. */
export function serveSession(session: Session, execute: Execute): void {
  session.on('exec', (accept, _reject, { command }) => {
    attach(accept(), (input, output) => execute(command, { stdin: sourceOf(input), ...output }));
  });
  session.on('shell', (accept) => {
    attach(accept(), async (input, output) => {
      let code: number | undefined = 0;
      for await (const line of createInterface({ input })) {
        code = await execute(line, { stdin: Readable.from([]), ...output });
        if (code === undefined || /^\s*exit\b/.test(line)) break;
      }
      return code;
    });
  });
}

function attach(
  channel: ServerChannel | undefined,
  run: (input: Readable, output: Omit<Streams, 'stdin'>) => Promise<number | undefined>,
): void {
  if (!channel) return;
  const input = channel.pipe(new PassThrough());
  let isClosed = false;
  let breakWrite = (): void => undefined;
  const close = (): void => {
    isClosed = true;
    breakWrite();
    channel.unpipe(input);
    input.end();
  };
  channel.on('close', close).on('error', close).stderr.on('error', close);

  // One write at a time: the two streams share a window, and ssh2 wakes only one of them when it opens.
  let written = Promise.resolve();
  const sinkOf =
    (stream: NodeJS.WritableStream): Sink =>
    (data) => {
      const write = (resolve: () => void, reject: (error: Error) => void): void => {
        breakWrite = () => reject(fileError('EPIPE'));
        if (isClosed) breakWrite();
        else if (data.length === 0) resolve();
        else stream.write(data, () => resolve());
      };
      return (written = written.then(() => new Promise<void>(write)));
    };

  void run(input, { stdout: sinkOf(channel), stderr: sinkOf(channel.stderr) })
    .then(async (code) => {
      input.resume();
      await written;
      if (code === undefined || isClosed) return;
      channel.exit(code);
      channel.end();
    })
    .catch(() => channel.close());
}
