import { EventEmitter } from 'node:events';
import { Duplex } from 'node:stream';
import type { Channel } from './connection.js';

/** RFC 4254's messages about channels. */
export const MESSAGE = {
  open: 90,
  opened: 91,
  notOpened: 92,
  window: 93,
  data: 94,
  extendedData: 95,
  eof: 96,
  close: 97,
  request: 98,
  success: 99,
  failure: 100,
} as const;

export const WINDOW = 2 * 1024 * 1024;
export const MAX_DATA = 32 * 1024;

/** A number is a uint32; text and bytes get their length before them. */
export type Field = number | boolean | string | Buffer;

export function encode(fields: readonly Field[]): Buffer {
  return Buffer.concat(
    fields.map((field) => {
      if (typeof field === 'boolean') return Buffer.of(Number(field));
      if (typeof field !== 'number') return Buffer.concat([encode([Buffer.byteLength(field)]), Buffer.from(field)]);
      const bytes = Buffer.alloc(4);
      bytes.writeUInt32BE(field);
      return bytes;
    }),
  );
}

/** Throws when the message is shorter than it should be. */
export class Fields {
  private offset = 0;

  constructor(private readonly message: Buffer) {}

  byte(): number {
    return this.take(1).readUInt8();
  }

  number(): number {
    return this.take(4).readUInt32BE();
  }

  bytes(): Buffer {
    return this.take(this.number());
  }

  private take(length: number): Buffer {
    if (this.offset + length > this.message.length) throw new RangeError('The message is cut short.');
    return this.message.subarray(this.offset, (this.offset += length));
  }
}

/** One open channel, which behaves as ssh2's do: `close` comes after the last byte has been read. */
export class MuxChannel extends Duplex implements Channel {
  readonly stderr = new EventEmitter();
  private exit: [number] | [null, string] | [] = [];
  private unsent: { data: Buffer; done: () => void } | undefined;
  /** Bytes that have arrived, and that the other side may not yet send again. */
  private received = 0;
  private closeSent = false;
  private answered: ((granted: boolean) => void) | undefined;

  constructor(
    private readonly send: (type: number, ...fields: Field[]) => void,
    private window: number,
    private readonly maxData: number,
  ) {
    super({ autoDestroy: false, emitClose: false });
  }

  request(name: string, argument: string, answered: (granted: boolean) => void): void {
    this.answered = answered;
    this.send(MESSAGE.request, name, true, argument);
  }

  close(): void {
    this.destroy();
  }

  receive(type: number, fields: Fields): void {
    if (this.closeSent) return;
    if (type === MESSAGE.window) {
      this.window += fields.number();
      this.flush();
    } else if (type === MESSAGE.data) {
      const data = fields.bytes();
      this.received += data.length;
      if (this.push(data)) this._read();
    } else if (type === MESSAGE.extendedData) {
      fields.number();
      const data = fields.bytes();
      this.send(MESSAGE.window, data.length);
      this.stderr.emit('data', data);
    } else if (type === MESSAGE.eof) this.push(null);
    else if (type === MESSAGE.request) this.hear(fields);
    else if (type === MESSAGE.close) {
      this.sendClose();
      this.push(null);
      if (this.readableEnded || this.answered) this.destroy();
      else this.once('end', () => this.destroy());
    } else this.answer(type === MESSAGE.success);
  }

  override _read(): void {
    if (this.closeSent || this.received < WINDOW / 2) return;
    this.send(MESSAGE.window, this.received);
    this.received = 0;
  }

  override _write(data: Buffer, _encoding: string, done: () => void): void {
    this.unsent = { data, done };
    this.flush();
  }

  override _final(done: () => void): void {
    if (!this.closeSent) this.send(MESSAGE.eof);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.sendClose();
    this.answer(false);
    done(error);
    process.nextTick(() => this.emit('close', ...this.exit));
  }

  private answer(granted: boolean): void {
    const { answered } = this;
    this.answered = undefined;
    answered?.(granted);
  }

  private hear(fields: Fields): void {
    const name = fields.bytes().toString();
    const wantsReply = fields.byte() !== 0;
    if (name === 'exit-status') this.exit = [fields.number()];
    else if (name === 'exit-signal') this.exit = [null, `SIG${fields.bytes().toString()}`];
    // sshd's keepalives come this way, and any reply will do.
    if (wantsReply) this.send(MESSAGE.failure);
  }

  private flush(): void {
    const { unsent } = this;
    if (!unsent) return;
    while (!this.closeSent && unsent.data.length > 0) {
      const length = Math.min(unsent.data.length, this.window, this.maxData, MAX_DATA);
      if (length === 0) return;
      this.send(MESSAGE.data, unsent.data.subarray(0, length));
      unsent.data = unsent.data.subarray(length);
      this.window -= length;
    }
    this.unsent = undefined;
    unsent.done();
  }

  private sendClose(): void {
    if (!this.closeSent) this.send(MESSAGE.close);
    this.closeSent = true;
  }
}
