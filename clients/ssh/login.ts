import type { Duplex } from 'node:stream';
import ssh2, {
  type AnyAuthMethod,
  type Client,
  type ParsedKey,
  type SignCallback,
  type SigningRequestOptions,
} from 'ssh2';
import { formatDuration, SECOND } from '../../model/util/duration.js';
import { type Failure, Unreachable } from '../../model/util/errors.js';
import { printable } from '../../model/util/text.js';
import { LoginRefused, NoAgreement } from './connection.js';
import { describeHop, type Hop } from './hop.js';
import type { Identity } from './keyring.js';
import type { KnownHosts } from './known-hosts.js';
import { ConnectionLost } from './remote-host.js';

interface Attempt {
  readonly hop: Hop;
  readonly socket: Duplex;
  readonly identities: readonly Identity[];
  readonly knownHosts: KnownHosts;
  readonly timeoutMs: number;
}

/** The server would take this key. The passphrase is asked for with no connection waiting on the answer. */
export class LockedKeyWanted extends Error {
  constructor(readonly file: string) {
    super(`${file} is locked`);
  }
}

/** A host that loses power does not close the connection, so it is dropped after half a minute of silence. */
const KEEPALIVE = { keepaliveInterval: 5 * SECOND, keepaliveCountMax: 5 };

const LONGEST_BANNER = 300;

/** Shakes hands and logs in over an open socket. */
export function logIn({ hop, socket, identities, knownHosts, timeoutMs }: Attempt): Promise<Client> {
  return new Promise((resolve, reject) => {
    const client = new ssh2.Client();
    const fail = (error: Error): void => {
      reject(error);
      // The socket is destroyed later, because ssh2 is still on the stack and goes on writing.
      setImmediate(() => socket.destroy());
    };
    client.on('ready', () => resolve(client));
    // A login that PAM turns down, as it does while the machine boots, is told why only in a banner.
    let said = '';
    client.on('banner', (text) => (said = ` It said: ${quoted(text)}`));
    client.on('close', () => fail(new ConnectionLost(`${describeHop(hop)} closed the SSH connection.${said}`, false)));
    client.on('error', (error) => {
      // After an agent has declined to sign, ssh2 goes on to the next key.
      if (error.level !== 'agent') fail(explain(error, hop, identities, timeoutMs));
    });
    client.connect({
      sock: socket,
      username: hop.user,
      readyTimeout: timeoutMs,
      ...KEEPALIVE,
      algorithms: { serverHostKey: knownHosts.algorithmsFor(hop) },
      hostVerifier: (key: Buffer) => {
        try {
          knownHosts.verify(hop, key);
          return true;
        } catch (error) {
          fail(error as Error);
          return false;
        }
      },
      authHandler: identities.map((identity) => authMethod(identity, hop.user, fail)),
    });
  });
}

function quoted(banner: string): string {
  return `"${printable(banner.replace(/\s+/g, ' ').trim().slice(0, LONGEST_BANNER))}"`;
}

function explain(
  error: Error & { level?: string },
  hop: Hop,
  identities: readonly Identity[],
  timeoutMs: number,
): Failure {
  const tooMany = /too many authentication failures/i.test(error.message);
  if (error.level === 'client-authentication' || tooMany) {
    return new LoginRefused(
      `${describeHop(hop)} refused the SSH login${tooMany ? ' after too many keys' : ''}. ` +
        `Keys: ${identities.map(({ name }) => name).join(', ')}.\n` +
        'Check the user, and name the one right key: ssh.user and ssh.identityFile in rescale.yaml.',
    );
  }
  if (error.level === 'client-timeout') {
    return new Unreachable(`${describeHop(hop)} did not answer on SSH within ${formatDuration(timeoutMs)}.`);
  }
  if (error.level === 'handshake') {
    return new NoAgreement(
      `${describeHop(hop)}: ${error.message}. The ssh program knows more algorithms: install OpenSSH.`,
    );
  }
  return new ConnectionLost(`${describeHop(hop)} broke off the SSH connection: ${error.message}.`, false);
}

function authMethod(identity: Identity, username: string, fail: (error: Error) => void): AnyAuthMethod {
  if (identity.kind === 'private') return { type: 'publickey', username, key: identity.key };
  const sign: Sign =
    identity.kind === 'agent'
      ? (data, options, done) => new ssh2.OpenSSHAgent(identity.socket).sign(identity.key, data, options, done)
      : () => fail(new LockedKeyWanted(identity.name));
  return { type: 'agent', username, agent: new OneKeyAgent(identity.key, sign) };
}

type Sign = (data: Buffer, options: SigningRequestOptions, done: SignCallback) => void;

/** ssh2 offers every key that an agent holds, and a server may allow only two tries. */
class OneKeyAgent extends ssh2.BaseAgent<ParsedKey> {
  constructor(
    private readonly key: ParsedKey,
    private readonly signWithKey: Sign,
  ) {
    super();
  }

  getIdentities(done: (error: undefined, keys: ParsedKey[]) => void): void {
    done(undefined, [this.key]);
  }

  sign(_key: ParsedKey, data: Buffer, options: SigningRequestOptions | SignCallback, done?: SignCallback): void {
    if (typeof options === 'function') this.signWithKey(data, {}, options);
    else if (done) this.signWithKey(data, options, done);
  }
}
