import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import ssh2, { type AuthContext, type Connection, type ServerChannel, type Session } from 'ssh2';
import { generateKeyPair } from './keys.js';

/** kube-hetzner's `MaxAuthTries`. */
const MAX_AUTH_TRIES = 2;

interface SshService {
  /** False drops a new connection before the greeting. */
  admits(): boolean;
  authorizedKeys(user: string): readonly string[];
  /** The loopback port that stands for a forwarding's destination. Without one, the forwarding is refused. */
  route(host: string, port: number): number | undefined;
  /** Refuses every forwarding as prohibited, where `route` refuses one as failed. */
  readonly forbidsForwarding?: boolean;
  /** Without it, sessions are refused. `drop` cuts the connection. */
  serve?(session: Session, user: string, drop: () => void): void;
}

export interface SshListener {
  readonly port: number;
  readonly hostKey: string;
  dropConnections(): void;
  close(): Promise<void>;
}

/** An SSH server on loopback, with a new host key. Without a port, it takes a free one. */
export async function listenForSsh(service: SshService, port = 0): Promise<SshListener> {
  const { privateKey, publicKey } = generateKeyPair();
  const sockets = new Set<Socket>();
  const listener = createServer({ noDelay: true }, (socket) => {
    socket.on('error', () => socket.destroy());
    if (!service.admits()) return void socket.resetAndDestroy();
    sockets.add(socket.on('close', () => sockets.delete(socket)));
    // A server for each socket, because ssh2 does not say which socket a client came on.
    new ssh2.Server({ hostKeys: [privateKey] }, (client) => welcome(client, socket, service)).injectSocket(socket);
  });
  await once(listener.listen(port, '127.0.0.1'), 'listening');

  const dropConnections = (): void => sockets.forEach((socket) => socket.destroy());
  return {
    port: (listener.address() as AddressInfo).port,
    hostKey: publicKey,
    dropConnections,
    close: () =>
      new Promise((resolve) => {
        listener.close(() => resolve());
        dropConnections();
      }),
  };
}

function welcome(client: Connection, socket: Socket, service: SshService): void {
  const drop = (): void => void socket.destroy();
  let user = '';
  let failures = 0;
  client.on('error', drop);
  client.on('authentication', (attempt) => {
    user = attempt.username;
    if (isAuthorized(attempt, service.authorizedKeys(user))) attempt.accept();
    else if (attempt.method !== 'none' && ++failures >= MAX_AUTH_TRIES) client.end();
    else attempt.reject(['publickey']);
  });
  client.on('session', (accept, reject) => (service.serve ? service.serve(accept(), user, drop) : reject()));
  client.setMaxListeners(0);
  if (service.forbidsForwarding) return;
  client.on('tcpip', (accept, reject, { destIP, destPort }) => {
    const port = service.route(destIP, destPort);
    if (port === undefined) reject();
    else forward(client, port, accept, reject);
  });
}

/** Accepts only once the port has answered, so that a closed one is a refusal, as with sshd. */
function forward(client: Connection, port: number, accept: () => ServerChannel | undefined, reject: () => void): void {
  const target = connect({ host: '127.0.0.1', port, noDelay: true });
  const hangUp = (): void => void target.destroy();
  client.once('close', hangUp);
  target.once('close', () => client.off('close', hangUp));
  target.once('error', reject).once('connect', () => {
    const channel = accept();
    target.off('error', reject).on('error', () => channel?.close());
    if (channel) channel.on('error', hangUp).on('close', hangUp).pipe(target).pipe(channel);
    else hangUp();
  });
}

function isAuthorized(attempt: AuthContext, authorizedKeys: readonly string[]): boolean {
  if (attempt.method !== 'publickey') return false;
  return authorizedKeys.some((text) => {
    const key = ssh2.utils.parseKey(text.trim());
    if (key instanceof Error || !key.getPublicSSH().equals(attempt.key.data)) return false;
    // With no signature, the client is only asking whether this key is worth trying.
    if (!attempt.signature || !attempt.blob) return true;
    const verdict: unknown = key.verify(attempt.blob, attempt.signature, attempt.hashAlgo);
    return verdict === true;
  });
}
