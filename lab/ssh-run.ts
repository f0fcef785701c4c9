import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import ssh2, { type Client, type ClientChannel } from 'ssh2';
import type { SshHop, SshRoute } from './ssh-access.js';

export interface Streams {
  readonly stdin: Readable | undefined;
  readonly stdout: Writable;
  readonly stderr: Writable;
}

/** Runs a command line on a guest and returns its exit code. It rejects if the connection fails or is lost. */
export async function runOverSsh(route: SshRoute, command: string, streams: Streams): Promise<number> {
  const [jump, target] = [new ssh2.Client(), new ssh2.Client()];
  const lost = new Promise<never>((_, reject) => {
    for (const client of [jump, target]) {
      client.on('error', reject).on('close', () => reject(new Error('the connection was closed')));
    }
  });
  const session = async (): Promise<number> => {
    let tunnel: ClientChannel | undefined;
    if (route.jump !== undefined) {
      await connect(jump, route.jump, route.privateKey);
      tunnel = await open((done) => jump.forwardOut('127.0.0.1', 0, route.target.host, route.target.port, done));
    }
    await connect(target, route.target, route.privateKey, tunnel);
    return relay(await open((done) => target.exec(command, done)), streams);
  };
  try {
    return await Promise.race([session(), lost]);
  } finally {
    target.end();
    jump.end();
  }
}

async function connect(client: Client, hop: SshHop, privateKey: string, sock?: ClientChannel): Promise<void> {
  const hostVerifier = (key: Buffer): boolean => hop.hostKey.split(' ')[1] === key.toString('base64');
  client.connect({
    ...(sock ? { sock } : { host: hop.host, port: hop.port }),
    username: hop.user,
    privateKey,
    hostVerifier,
  });
  await once(client, 'ready');
}

function open(
  request: (done: (error: Error | undefined, channel: ClientChannel) => void) => void,
): Promise<ClientChannel> {
  return new Promise((resolve, reject) => request((error, channel) => (error ? reject(error) : resolve(channel))));
}

async function relay(channel: ClientChannel, { stdin, stdout, stderr }: Streams): Promise<number> {
  channel.pipe(stdout, { end: false });
  channel.stderr.pipe(stderr, { end: false });
  if (stdin === undefined) channel.end();
  else stdin.pipe(channel);
  const [code] = (await once(channel, 'close')) as [number | null | undefined];
  stdin?.destroy();
  if (typeof code !== 'number') throw new Error('the command was cut off');
  return code;
}
