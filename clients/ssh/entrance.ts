import { isDeepStrictEqual } from 'node:util';
import { MINUTE } from '../../model/util/duration.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import { LoginRefused, NoAgreement, NoUsableKey, UnknownHost, type Connection } from './connection.js';
import { execute } from './execute.js';
import { describeHop, type Hop } from './hop.js';
import type { Ways } from './hops.js';
import type { KnownHosts } from './known-hosts.js';
import { ConnectionLost } from './remote-host.js';
import type { Transport, Transports } from './transports.js';

export interface EntranceServices {
  readonly transports: Transports;
  readonly knownHosts: KnownHosts;
  readonly notify: (text: string) => void;
}

export interface Login extends Connection {
  readonly hop: Hop;
}

interface Found {
  readonly login: Login;
  readonly transport: Transport;
}

/**
 * Finds a way to log in to one machine. The first that works is kept for the run, so that a reboot cannot change it.
 */
export class Entrance {
  private kept: { readonly hop: Hop; readonly transport: Transport } | undefined;

  /** `ways` is asked again for a new connection, so that a `Match exec` can knock, or renew a certificate. */
  constructor(
    private readonly ways: () => Promise<Ways>,
    private readonly services: EntranceServices,
  ) {}

  async open(signal: AbortSignal): Promise<Login> {
    const ways = await this.ways();
    if (this.kept) return (await this.enter(this.kept.hop, this.kept.transport, signal)).login;
    const { login, transport } = await this.asAnyUser(ways, signal)
      .catch((error: unknown) => this.withMoreBlocks(ways, error, signal))
      .catch((error: unknown) => this.byName(ways, error, signal));
    this.kept = { hop: login.hop, transport };
    return login;
  }

  get hasEntered(): boolean {
    return this.kept !== undefined;
  }

  /** The machine has been replaced, so the way in is to be found again. */
  forget(): void {
    this.kept = undefined;
  }

  private async enter(hop: Hop, transport: Transport, signal: AbortSignal): Promise<Found> {
    return { login: { ...(await this.services.transports.open(hop, transport, signal)), hop }, transport };
  }

  private async asAnyUser(ways: Ways, signal: AbortSignal): Promise<Found> {
    const { usual } = ways;
    const errors: Failure[] = [];
    for (const transport of await this.services.transports.suitedTo(usual)) {
      for (let hop: Hop | undefined = usual; hop;) {
        try {
          const found = await this.enter(hop, transport, signal);
          if (hop !== usual)
            this.services.notify(
              `SSH refused ${usual.user}, and accepted ${hop.user}. Set ssh.user to try only that user.`,
            );
          return found;
        } catch (error) {
          // A server may hang up on a client that it has just refused. That is no reason to wait for it.
          if (error instanceof ConnectionLost && errors.some((each) => each instanceof LoginRefused)) break;
          if (!anotherWayMayWork(error, transport)) throw error;
          errors.push(error);
          hop = hop === usual && error instanceof LoginRefused ? await ways.asOtherUser?.() : undefined;
        }
      }
    }
    throw mostTelling(errors);
  }

  private async withMoreBlocks(ways: Ways, cause: unknown, signal: AbortSignal): Promise<Found> {
    const mayHelp = isSilence(cause) || cause instanceof LoginRefused || cause instanceof NoUsableKey;
    const hop = mayHelp ? await ways.withMoreBlocks?.() : undefined;
    if (!hop || isDeepStrictEqual(hop, ways.usual)) throw cause;
    return this.instead(hop, cause, signal);
  }

  /** If this fails too, the usual way's failure is the one to report. */
  private instead(hop: Hop, cause: unknown, signal: AbortSignal): Promise<Found> {
    return this.asAnyUser({ usual: hop }, signal).catch((error: unknown) => {
      throw error instanceof Failure ? cause : error;
    });
  }

  /** Only a name whose host key is known is tried: the user has then logged in by it. */
  private async byName(ways: Ways, cause: unknown, signal: AbortSignal): Promise<Found> {
    const hop = isSilence(cause) || cause instanceof UnknownHost ? await ways.byName?.() : undefined;
    if (!hop || !this.services.knownHosts.knows(hop)) throw cause;
    const found = await this.instead(hop, cause, signal);
    if (!(await hasAddress(found.login, ways.addresses ?? []))) {
      found.login.drop();
      throw cause;
    }
    this.services.notify(`${describeHop(ways.usual)} was reached by its name instead.`);
    return found;
  }
}

function isSilence(error: unknown): boolean {
  return error instanceof Unreachable && !(error instanceof ConnectionLost);
}

/** If the ssh program refuses a host key, that is final: it knows more reasons to refuse one than we do. */
function anotherWayMayWork(error: unknown, transport: Transport): error is Failure {
  if (error instanceof UnknownHost) return transport === 'ssh2';
  return error instanceof LoginRefused || error instanceof NoAgreement || error instanceof NoUsableKey;
}

/**
 * Prefers the first error, unless it only says that ssh2 lacks an algorithm or a key, which does not explain why the
 * ssh program failed.
 */
function mostTelling(errors: readonly Failure[]): Failure {
  const [first, next] = errors as [Failure, ...Failure[]];
  if (first instanceof NoAgreement) return next ?? first;
  if (!(first instanceof NoUsableKey) || !next) return first;
  return new NoUsableKey(
    `${first.message}\nThe ssh program did not get in either: ${next.message.replace(/\n.*/s, '')}`,
  );
}

/** Another cluster may have a node of the same name. */
async function hasAddress(login: Login, addresses: readonly string[]): Promise<boolean> {
  const execution = { node: login.hop.label, line: 'ip -j addr', timeoutMs: MINUTE };
  const result = await execute(login, execution).catch(() => undefined);
  return addresses.some((address) => result?.stdout.includes(`"${address}"`));
}
