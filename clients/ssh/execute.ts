import { constants } from 'node:os';
import { Readable, type Writable } from 'node:stream';
import { formatDuration } from '../../model/util/duration.js';
import type { Channel, Connection } from './connection.js';
import { CommandTimedOut, ConnectionLost, type CommandResult } from './remote-host.js';

export interface Execution {
  readonly node: string;
  readonly line: string;
  readonly input?: string | Uint8Array | Readable | undefined;
  readonly timeoutMs: number;
  /** Takes the output in place of the result. The limit is then on silence, since a large file takes as long as it takes. */
  readonly sink?: Writable;
}

/** Runs one command line on an open connection. Output counts only if all of it arrived. */
export function execute(connection: Connection, execution: Execution): Promise<CommandResult> {
  const { node, line, input, timeoutMs, sink } = execution;
  return new Promise((resolve, reject) => {
    let channel: Channel | undefined;
    let ended = false;
    const end = (outcome: CommandResult | Error): void => {
      ended = true;
      clearTimeout(timer);
      connection.lost.removeEventListener('abort', onLost);
      if (outcome instanceof Error) {
        channel?.close();
        reject(outcome);
      } else resolve(outcome);
    };
    const lose = (mayHaveRun: boolean): void =>
      end(new ConnectionLost(`The SSH connection to ${node} was lost during \`${line}\`.`, mayHaveRun));
    // Deferred, so that ssh2 can first say whether the command was ever sent.
    const onLost = (): void => void setTimeout(() => lose(true), 20);
    const timer = setTimeout(() => {
      end(new CommandTimedOut(`${node} did not finish \`${line}\` within ${formatDuration(timeoutMs)}.`));
      if (!channel) connection.drop();
    }, timeoutMs);

    const onOpen = (error: Error | undefined, opened: Channel): void => {
      // Any other error comes from opening the channel, before the command is sent.
      if (error) {
        lose(error.message === 'Unable to exec');
        return;
      }
      channel = opened;
      if (ended) {
        opened.close();
        return;
      }
      const stdout: Buffer[] = [];
      const stderr: Buffer[] = [];
      if (sink) opened.on('data', () => timer.refresh()).pipe(sink.on('error', end), { end: false });
      else opened.on('data', (chunk: Buffer) => stdout.push(chunk));
      opened.stderr.on('data', (chunk: Buffer) => stderr.push(chunk));
      opened.on('error', () => lose(true));
      opened.on('close', (status?: number | null, signal?: string) => {
        const code = status ?? codeOfSignal(signal);
        if (code === undefined || connection.lost.aborted) lose(true);
        else end({ code, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() });
      });
      if (input instanceof Readable) input.on('error', end).pipe(opened);
      else opened.end(input);
    };

    if (connection.lost.aborted) {
      lose(false);
      return;
    }
    connection.lost.addEventListener('abort', onLost);
    try {
      connection.client.exec(line, onOpen);
    } catch {
      connection.drop();
      lose(false);
    }
  });
}

/** As a shell would report it. */
function codeOfSignal(signal: string | undefined): number | undefined {
  if (!signal) return undefined;
  return 128 + ((constants.signals as Record<string, number | undefined>)[signal] ?? 0);
}
