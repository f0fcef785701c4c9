import { type ChildProcess, spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { Agent, type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Failure } from '../../model/util/errors.js';
import { reasonIn } from './kubectl-errors.js';

export interface ApiRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly body?: object;
  readonly timeoutMs: number;
}

interface ApiReply {
  readonly status: number;
  readonly body: string;
}

/**
 * The script stops the proxy when its stdin closes. That happens however we exit, so not even SIGKILL leaves the proxy
 * or its socket behind.
 */
const TIED_TO_US = `directory=$1; shift; exec 3<&0
"$@" 3<&- & proxy=$!
exec >/dev/null 2>&1
{ read -r _ <&3; kill "$proxy"; } &
wait "$proxy"; rm -rf "$directory"`;

/** A socket's path may have about a hundred bytes. */
const LONGEST_TMPDIR = 64;

/**
 * One `kubectl proxy`, on a socket in a private directory. kubectl does the logging in, with whatever plugin the
 * kubeconfig names, and a request costs a millisecond where starting kubectl costs a hundred.
 */
export class KubectlProxy {
  readonly #agent = new Agent({ keepAlive: true });
  readonly #child: ChildProcess;
  readonly #socketPath: string;
  readonly #serving: Promise<void>;
  readonly #ended: Promise<void>;
  hasEnded = false;

  constructor(flags: readonly string[]) {
    const directory = mkdtempSync(join(tmpdir().length > LONGEST_TMPDIR ? '/tmp' : tmpdir(), 'k3s-rescale-api-'));
    this.#socketPath = join(directory, 'socket');
    const argv = ['kubectl', 'proxy', `--unix-socket=${this.#socketPath}`, ...flags];
    const env = { ...process.env, KUBERC: 'off' };
    const child = (this.#child = spawn('/bin/sh', ['-c', TIED_TO_US, 'sh', directory, ...argv], {
      detached: true,
      env,
    }));
    let said = '';
    child.stdin.on('error', () => undefined);
    child.stderr.setEncoding('utf8').on('data', (more: string) => (said = (said + more).slice(-4000)));
    this.#ended = new Promise((resolve) => child.once('close', resolve).once('error', resolve)).then(() => {
      this.hasEnded = true;
    });
    this.#serving = new Promise<void>((resolve, reject) => {
      child.stdout.once('data', () => resolve());
      void this.#ended.then(() => reject(new Failure(`kubectl proxy did not start: ${reasonIn(said)}`)));
    }).then(() => this.#keepsUsAlive('unref'));
  }

  /** Rejects if there is no whole reply in time. */
  async send({ method, path, body, timeoutMs }: ApiRequest): Promise<ApiReply> {
    await this.#serving;
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const payload = body === undefined ? '' : JSON.stringify(body);
    const headers = { host: 'localhost', 'content-type': type, 'content-length': Buffer.byteLength(payload) };
    const options = { socketPath: this.#socketPath, agent: this.#agent, signal: AbortSignal.timeout(timeoutMs) };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ ...options, method, path, headers }, resolve)
        .on('error', reject)
        .end(payload);
    });
    return { status: response.statusCode ?? 0, body: await text(response) };
  }

  async close(): Promise<void> {
    await this.#serving.catch(() => undefined);
    this.#keepsUsAlive('ref');
    this.#agent.destroy();
    this.#child.stdin?.end();
    await this.#ended;
  }

  #keepsUsAlive(how: 'ref' | 'unref'): void {
    const { stdin, stdout, stderr } = this.#child;
    for (const handle of [this.#child, ...([stdin, stdout, stderr] as Socket[])]) handle[how]();
  }
}
