import { request, rootCause, routeOf } from '../../clients/http/request.js';
import { describeFate } from '../../model/run/fate.js';
import { WEBHOOK_VARIABLE } from '../../model/settings/control-settings.js';
import { formatDuration, SECOND } from '../../model/util/duration.js';
import { UsageError } from '../../model/util/errors.js';
import type { Settings } from '../../model/settings/settings.js';
import { counted, printableLines } from '../../model/util/text.js';
import type { RunEvent } from '../engine/events.js';

/** The run that a message is about. */
interface RunIdentity {
  readonly id: string;
  readonly command: string;
  readonly by: string;
}

type Occasion = 'waiting' | 'started' | 'node-finished' | 'finished' | 'failed' | 'stopped';

const PATIENCE_MS = 5 * SECOND;
const LONGEST_TEXT = 2500;

/** The URL, if there is one. No message shows it, nor a variable's name that might be the URL itself. */
export function webhookUrl({ webhook: { urlEnv } }: Settings, env: NodeJS.ProcessEnv): string | undefined {
  if (urlEnv !== undefined && !/^[a-z_]\w*$/i.test(urlEnv)) {
    throw new UsageError(
      `The webhook takes the name of an environment variable, such as ${WEBHOOK_VARIABLE}. Its URL is a secret: put it in that variable.`,
    );
  }
  const name = urlEnv ?? WEBHOOK_VARIABLE;
  const text = env[name]?.trim() ?? '';
  if (text === '' && urlEnv === undefined) return undefined;
  if (text === '') throw new UsageError(`${name} is not set, and should hold the webhook's URL. Nothing was changed.`);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.username + url.password === '') return text;
  throw new UsageError(`${name} must hold an http or https URL with no user or password in it. Nothing was changed.`);
}

/** Tells a Slack-style receiver about a run, in order and in the background. Nothing here throws. */
export class Webhook {
  /** The kube context, once it is known. */
  cluster: string | undefined;
  private state: 'silent' | 'waiting' | 'started' = 'silent';
  private sending = Promise.resolve();
  private readonly abandon = new AbortController();

  constructor(
    private readonly url: string,
    private readonly run: RunIdentity,
    private readonly onProblem: (message: string) => void,
    private readonly patienceMs = PATIENCE_MS,
  ) {}

  hear(event: RunEvent): void {
    if (event.type === 'stock-awaited') {
      this.state = 'waiting';
      this.send(
        'waiting',
        `waiting until ${event.until} at the latest to resize to ${event.types.join(' or ')}. No node is out.`,
      );
    }
    if (event.type === 'node-started' && this.state !== 'started') {
      this.state = 'started';
      this.send('started', `started by ${this.run.by}: ${counted(event.of, 'node')}, ${event.node} first.`);
    }
    if (event.type === 'kubelet-node-finished') {
      this.send('node-finished', `${event.node} has the settings in force, and is in service.`, { node: event.node });
    }
    if (event.type === 'node-finished') {
      const { node, before, after, outOfServiceMs: out } = event.result;
      const types = before.type === after.type ? after.type : `${before.type} → ${after.type}`;
      const outage = out === undefined ? '' : `, out of service for ${formatDuration(out)}`;
      this.send(
        'node-finished',
        `${describeFate(event.result) ?? `${node} is verified and in service (${types})${outage}`}.`,
        { node },
      );
    }
  }

  /** Sends the last message, and waits a short while for all of them. A run with nothing to do says nothing. */
  async end(occasion: 'finished' | 'failed' | 'stopped', message: string): Promise<void> {
    if (this.state !== 'silent' || occasion === 'failed') this.send(occasion, `${occasion}. ${message}`);
    const timer = setTimeout(() => this.abandon.abort(), this.patienceMs);
    await this.sending;
    clearTimeout(timer);
  }

  private send(event: Occasion, message: string, fields: object = {}): void {
    const { cluster, run } = this;
    const text = inert(`k3s-rescale ${run.command}${cluster === undefined ? '' : ` on ${cluster}`}: ${message}`);
    const body = JSON.stringify({ text, mrkdwn: false, version: 1, event, run: run.id, cluster, ...fields });
    this.sending = this.sending.then(async () => {
      const problem = await this.post(body);
      if (problem)
        this.onProblem(
          `The webhook did not accept the "${event}" message${routeOf(this.url)}: ${problem}. The run is not affected.`,
        );
    });
  }

  private async post(body: string): Promise<string | undefined> {
    const limit = new AbortController();
    const giveUp = (): void => limit.abort();
    const timer = setTimeout(giveUp, this.patienceMs);
    this.abandon.signal.addEventListener('abort', giveUp);
    if (this.abandon.signal.aborted) giveUp();
    try {
      const headers = { 'content-type': 'application/json' };
      const options = { method: 'POST', headers, body, redirect: 'manual', signal: limit.signal } as const;
      return await request(this.url, options, async (reply) => {
        await reply.body?.cancel();
        return reply.ok ? undefined : `it answered ${reply.status}`;
      });
    } catch (error) {
      // Only the code: the error's message may quote the URL.
      const { code = 'no answer' } = rootCause(error) as { code?: string };
      return limit.signal.aborted ? `no answer in ${formatDuration(this.patienceMs)}` : code;
    } finally {
      clearTimeout(timer);
      this.abandon.signal.removeEventListener('abort', giveUp);
    }
  }
}

/**
 * Escapes Slack's three entities. A zero-width space also disables mentions and links for receivers that read Markdown.
 */
function inert(text: string): string {
  const half = LONGEST_TEXT / 2;
  // Keeps the start and the end of a failure, which give its cause and what to do.
  const short = text.length > LONGEST_TEXT ? `${text.slice(0, half)}\n…\n${text.slice(-half)}` : text;
  return printableLines(short)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replace(/(?<!\w)@|\](?=\()/g, '$&\u200b');
}
