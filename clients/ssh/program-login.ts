import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration, MINUTE, SECOND } from '../../model/util/duration.js';
import { Failure, messageOf, Unreachable } from '../../model/util/errors.js';
import { LoginRefused, type Client } from './connection.js';
import { describeHop, type Hop } from './hop.js';
import type { KnownHosts } from './known-hosts.js';
import { MuxClient } from './mux-client.js';
import { masterConfig } from './program-config.js';
import { LoginLog } from './program-log.js';
import { serveAskpass, type Prompts } from './prompts.js';
import { ConnectionLost } from './remote-host.js';
import { startTethered, type Tethered } from './tether.js';

interface ProgramAttempt {
  readonly program: string;
  readonly hop: Hop;
  /** The way through the jump host. Without one, ssh connects by itself. */
  readonly socket: Duplex | undefined;
  readonly knownHosts: KnownHosts;
  /** Only where there is a terminal to ask on. */
  readonly prompts: Prompts | undefined;
  readonly timeoutMs: number;
  /** Aborting it ends the program, and the program's end aborts it. */
  readonly ending: AbortController;
  readonly tell: (text: string) => void;
}

const POLL_MS = 10;
const TOUCH_LIMIT = MINUTE;
/** A socket's path may have about 100 bytes, and ssh adds 17 to ours. */
const LONGEST_TMPDIR = 55;

/** Has the `ssh` program log in and stay, as a control master whose socket serves all commands and tunnels. */
export async function logInByProgram(attempt: ProgramAttempt): Promise<Client> {
  const { program, hop, knownHosts, ending } = attempt;
  const directory = privateDirectory();
  const files = { socket: join(directory, 'mux'), knownHosts: join(directory, 'known_hosts') };
  const limitMs = Math.max(attempt.timeoutMs, (Number(hop.forProgram.connecttimeout) || 0) * SECOND);
  const clock = new LoginClock(2 * limitMs);
  const interview = attempt.prompts?.interview();
  let askpass: Awaited<ReturnType<typeof serveAskpass>> | undefined;
  try {
    const seed = knownHosts.linesFor(hop);
    writeFileSync(files.knownHosts, seed);
    writeFileSync(join(directory, 'config'), masterConfig(hop, files, limitMs, interview !== undefined));
    askpass = interview && (await serveAskpass(directory, (question) => clock.without(interview.answer(question))));
    if (ending.signal.aborted) throw givenUp(hop);
    const ssh = startTethered(
      [program, '-F', join(directory, 'config'), '-N', '-T', '-l', hop.user, '--', hop.destination],
      { ...process.env, SSH_ASKPASS: askpass?.program ?? 'false', SSH_ASKPASS_REQUIRE: 'force' },
      directory,
    );
    const log = new LoginLog(hop, knownHosts);
    const client = await whenLoggedIn(ssh, files.socket, { clock, log }, attempt);
    knownHosts.adopt(hop, readFileSync(files.knownHosts, 'utf8').slice(seed.length));
    interview?.end(log.signingFailed ? 'refused' : 'in');
    return client;
  } catch (error) {
    throw interview?.end(error instanceof LoginRefused ? 'refused' : 'unknown') ?? error;
  } finally {
    askpass?.close();
    // With the socket's name gone, nothing but this process can use the login.
    rmSync(directory, { recursive: true, force: true });
  }
}

async function whenLoggedIn(
  ssh: Tethered,
  path: string,
  { clock, log }: { clock: LoginClock; log: LoginLog },
  attempt: ProgramAttempt,
): Promise<Client> {
  const { hop, socket, ending } = attempt;
  const { child } = ssh;
  const lines = createInterface({ input: child.stderr }).on('line', (line) => {
    const { waitsForTouch } = log;
    log.hear(line);
    if (log.waitsForTouch === waitsForTouch) return;
    clock.extend(TOUCH_LIMIT);
    attempt.tell(`Touch your security key, if it asks for that, to log in to ${hop.label}.`);
  });
  const heardAll = new Promise((resolve) => lines.once('close', resolve));
  const end = (): void => {
    ssh.end();
    socket?.destroy();
  };
  ending.signal.addEventListener('abort', end);
  const state = { exited: false };
  for (const event of ['exit', 'error']) child.once(event, () => (state.exited = true));
  if (socket) {
    socket.on('error', () => socket.destroy()).on('close', () => child.stdin.end());
    socket.pipe(child.stdin);
    child.stdout.pipe(socket);
  }

  while (!state.exited && !ending.signal.aborted && !existsSync(path)) {
    if (clock.isUp()) {
      throw new Unreachable(`${describeHop(hop)} did not answer on SSH within ${formatDuration(clock.limitMs)}.`);
    }
    await sleep(POLL_MS);
  }
  if (ending.signal.aborted) throw givenUp(hop);
  if (!state.exited) {
    const control = connect(path).on('close', () => ending.abort());
    const client = new MuxClient(control);
    ending.signal.addEventListener('abort', () => control.destroy());
    if (await client.ready) return client;
  }
  end();
  await Promise.race([heardAll, sleep(SECOND, undefined, { ref: false })]);
  child.stderr.destroy();
  throw log.failure();
}

export function givenUp({ label }: Hop): ConnectionLost {
  return new ConnectionLost(`The SSH connection to ${label} was abandoned.`, false);
}

function privateDirectory(): string {
  try {
    return mkdtempSync(join(Buffer.byteLength(tmpdir()) > LONGEST_TMPDIR ? '/tmp' : tmpdir(), 'k3s-ssh-'));
  } catch (error) {
    throw new Failure(`Cannot make a directory for ssh: ${messageOf(error)}. Set TMPDIR to one that you can write.`);
  }
}

/** Times a login, and pauses while the user is being prompted. */
class LoginClock {
  private startedAt = performance.now();
  private questions = 0;

  constructor(public limitMs: number) {}

  isUp(): boolean {
    return this.questions === 0 && performance.now() - this.startedAt > this.limitMs;
  }

  extend(ms: number): void {
    this.limitMs += ms;
  }

  async without<T>(question: Promise<T>): Promise<T> {
    this.questions++;
    try {
      return await question;
    } finally {
      this.questions--;
      this.startedAt = performance.now();
    }
  }
}
