import type { Readable, Writable } from 'node:stream';
import { fileError } from '../files.js';
import type { Sink } from './process.js';

/** A stream that stays open when one reader stops, so that the next command can read on. */
export function sourceOf(stream: Readable): AsyncIterable<Buffer> {
  return { [Symbol.asyncIterator]: () => stream.iterator({ destroyOnReturn: false }) as AsyncIterator<Buffer> };
}

/** Writes to a stream, which may close and never call back. */
export function sinkOf(stream: Writable): Sink {
  return (data) =>
    new Promise((resolve, reject) => {
      const broken = (): void => reject(fileError('EPIPE'));
      if (!stream.writable) throw fileError('EPIPE');
      stream.setMaxListeners(0).once('close', broken);
      stream.write(data, (error) => {
        stream.off('close', broken);
        if (error) broken();
        else resolve();
      });
    });
}

export async function readAll(source: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of source) chunks.push(chunk);
  return Buffer.concat(chunks);
}
