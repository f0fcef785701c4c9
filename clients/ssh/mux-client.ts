import type { Duplex } from 'node:stream';
import type { Channel, Client } from './connection.js';
import { encode, Fields, MAX_DATA, MESSAGE, MuxChannel, WINDOW, type Field } from './mux-channel.js';

/** From OpenSSH's PROTOCOL.mux. */
const HELLO = 0x00000001;
const VERSION = 4;
const PROXY = 0x1000000f;
const PROXY_GRANTED = 0x8000000f;

/** The channel is there only if the error is not, as with ssh2. */
type Opened = (error: Error | undefined, channel: MuxChannel) => void;

/**
 * Opens channels on the connection of an `ssh` control master, in the proxy mode of its socket. Unlike an `ssh` for each
 * command, that costs no process, and tells a lost connection from exit status 255 and a refused tunnel from a failed one.
 */
export class MuxClient implements Client {
  /** False if the master has gone, or has no proxy mode. */
  readonly ready: Promise<boolean>;
  private readonly opening = new Map<number, Opened>();
  private readonly channels = new Map<number, MuxChannel>();
  private nextId = 0;
  private receive: (message: Fields) => void;

  constructor(private readonly socket: Duplex) {
    let settle: (ready: boolean) => void;
    this.ready = new Promise((resolve) => (settle = resolve));
    this.receive = (message) => {
      const type = message.number();
      if (type === HELLO) return;
      this.receive = (next) => this.dispatch(next);
      settle(type === PROXY_GRANTED);
    };
    let unread: Buffer = Buffer.alloc(0);
    socket.on('data', (chunk: Buffer) => (unread = this.consume(Buffer.concat([unread, chunk]))));
    socket.on('error', () => socket.destroy());
    socket.on('close', () => {
      settle(false);
      for (const id of this.opening.keys()) this.refuse(id, new Error('the connection was lost'));
      for (const channel of this.channels.values()) channel.destroy();
    });
    socket.write(encode([encode([HELLO, VERSION]), encode([PROXY, 0])]));
  }

  exec(line: string, opened: (error: Error | undefined, channel: Channel) => void): void {
    this.open('session', [], (error, channel) => {
      if (error) opened(error, channel);
      // ssh2's words for a command that may have been started.
      else
        channel.request('exec', line, (granted) => opened(granted ? undefined : new Error('Unable to exec'), channel));
    });
  }

  forwardOut(fromHost: string, fromPort: number, host: string, port: number, opened: Opened): void {
    this.open('direct-tcpip', [host, port, fromHost, fromPort], opened);
  }

  private open(kind: string, details: readonly Field[], opened: Opened): void {
    if (!this.socket.writable) throw new Error('the connection was lost');
    this.opening.set(this.nextId, opened);
    this.send(MESSAGE.open, [kind, this.nextId++, WINDOW, MAX_DATA, ...details]);
  }

  /** An SSH packet with no padding and no MAC. */
  private send(type: number, fields: readonly Field[]): void {
    if (this.socket.writable) this.socket.write(encode([Buffer.concat([Buffer.of(0, type), encode(fields)])]));
  }

  /** Returns what is not yet a whole message. */
  private consume(bytes: Buffer): Buffer {
    let rest = bytes;
    while (rest.length >= 4 && rest.length >= 4 + rest.readUInt32BE()) {
      const end = 4 + rest.readUInt32BE();
      try {
        this.receive(new Fields(rest.subarray(4, end)));
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        this.socket.destroy();
        break;
      }
      rest = rest.subarray(end);
    }
    return rest;
  }

  private dispatch(message: Fields): void {
    const [, type, id] = [message.byte(), message.byte(), message.number()];
    if (type === MESSAGE.opened) {
      const [theirs, window, maxData] = [message.number(), message.number(), message.number()];
      const channel = new MuxChannel((each, ...fields) => this.send(each, [theirs, ...fields]), window, maxData);
      this.channels.set(id, channel);
      this.opening.get(id)?.(undefined, channel);
      this.opening.delete(id);
    } else if (type === MESSAGE.notOpened) {
      const reason = message.number();
      this.refuse(id, Object.assign(new Error(message.bytes().toString()), { reason }));
    } else {
      this.channels.get(id)?.receive(type, message);
      if (type === MESSAGE.close) this.channels.delete(id);
    }
  }

  private refuse(id: number, error: Error): void {
    this.opening.get(id)?.(error, undefined as never);
    this.opening.delete(id);
  }
}
