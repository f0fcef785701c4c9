import type { EventEmitter } from 'node:events';
import type { Duplex } from 'node:stream';
import { Failure, UsageError } from '../../model/util/errors.js';

/** A running command. Its `close` event carries the exit status, or null and the signal's name. */
export interface Channel extends Duplex {
  readonly stderr: EventEmitter;
  close(): void;
}

/** What we use of ssh2's client. A login by the `ssh` program offers the same. */
export interface Client {
  exec(line: string, opened: (error: Error | undefined, channel: Channel) => void): void;
  /** An error has the server's `reason`, if it gave one. */
  forwardOut(
    fromHost: string,
    fromPort: number,
    host: string,
    port: number,
    opened: (error: Error | undefined, channel: Duplex) => void,
  ): void;
}

export interface Connection {
  readonly client: Client;
  /** Aborted when the connection has ended, for whatever reason. */
  readonly lost: AbortSignal;
  drop(): void;
}

/** The server took none of the keys. */
export class LoginRefused extends Failure {}

/** The two sides have no algorithm in common. */
export class NoAgreement extends Failure {}

/** No host key is recorded, and none may be. */
export class UnknownHost extends Failure {}

/** There is no key that ssh2 can use as it is. */
export class NoUsableKey extends UsageError {}
