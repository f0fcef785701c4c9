import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer, request, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Durations, Stock } from './cloud/events.js';
import { isLabDirectory } from './directory.js';
import { describeError, LabUsageError } from './errors.js';
import type { FaultName } from './faults.js';
import type { LedgerReport } from './ledger/ledger.js';
import { labPaths } from './paths.js';
import type { LabServer } from './servers.js';
import type { SshRoute } from './ssh-access.js';

/** What a running lab can be asked. A node is a server's name or `POOL/KEY`. */
export interface Controls {
  ledger: (options: { reset: boolean }) => LedgerReport;
  /** Answers with the name of the server that was meant, if any. */
  fault: (options: { name: FaultName; node?: string | undefined }) => Promise<{ server?: string | undefined }>;
  clearFaults: (options: object) => void;
  slowDown: (durations: Durations) => void;
  stock: (options: { type: string; stock: Stock }) => void;
  /** The most servers that the project may have. Without a number, there is no limit. */
  quota: (options: { servers?: number | undefined }) => void;
  /** Answers with the names of the servers that were meant. */
  backdate: (options: { node?: string | undefined }) => string[];
  nodes: (options: object) => (Pick<LabServer, 'name' | 'node' | 'role'> & { id: number })[];
  route: (options: { node: string }) => SshRoute;
}

interface Address {
  readonly port: number;
  readonly secret: string;
}

interface Reply {
  readonly result?: unknown;
  readonly error?: string;
  readonly wrongUsage?: boolean;
}

/** Asks the daemon of the lab in `directory`. */
export async function askLab<Name extends keyof Controls>(
  directory: string,
  name: Name,
  options: Parameters<Controls[Name]>[0],
): Promise<Awaited<ReturnType<Controls[Name]>>> {
  if (!isLabDirectory(directory)) {
    throw new LabUsageError(`${directory} is not a lab's directory. Name the one that "lab up" was given.`);
  }
  const reply = await send(directory, name, options).catch((cause: unknown) => {
    throw new Error(
      `No lab is running in ${directory}. If it ended by itself, .lab/lab.log says why. Start a new one with "lab down", then "lab up".`,
      { cause },
    );
  });
  if (reply.error !== undefined) throw reply.wrongUsage ? new LabUsageError(reply.error) : new Error(reply.error);
  return reply.result as Awaited<ReturnType<Controls[Name]>>;
}

/** Listens on loopback, as a socket's path would be too long in a deep directory. A private file holds the secret. */
export async function serveControls(directory: string, controls: Controls): Promise<void> {
  const secret = randomBytes(24).toString('hex');
  const server = createServer((incoming, response) => {
    if (incoming.headers.authorization !== secret) response.writeHead(403).end();
    else void answer(controls, incoming).then((reply) => response.end(JSON.stringify(reply)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address: Address = { port: (server.address() as AddressInfo).port, secret };
  await writeFile(labPaths(directory).control, JSON.stringify(address), { mode: 0o600 });
}

async function send(directory: string, name: string, options: object): Promise<Reply> {
  const { port, secret } = JSON.parse(await readFile(labPaths(directory).control, 'utf8')) as Address;
  const headers = { authorization: secret };
  const outgoing = request({ host: '127.0.0.1', port, method: 'POST', path: `/${name}`, headers, agent: false });
  const [response] = (await once(outgoing.end(JSON.stringify(options)), 'response')) as [IncomingMessage];
  return (await json(response)) as Reply;
}

async function answer(controls: Controls, incoming: IncomingMessage): Promise<Reply> {
  try {
    const control = controls[incoming.url?.slice(1) as keyof Controls] as (options: unknown) => unknown;
    return { result: await control(await json(incoming)) };
  } catch (error) {
    return { error: describeError(error), wrongUsage: error instanceof LabUsageError };
  }
}
