import { appendFileSync } from 'node:fs';
import { shellQuote } from '../../clients/workstation/program.js';
import { RunLog } from '../../clients/project/run-logs.js';
import { operatorName } from '../../clients/workstation/this-machine.js';
import { messageOf } from '../../model/util/errors.js';
import { LOG_VERSION, parseRunLog } from '../../model/run/log.js';
import { reportOf } from '../../model/run/report.js';
import { redactDeep } from '../../model/util/secrets.js';
import type { Settings } from '../../model/settings/settings.js';
import { Webhook } from '../../runbooks/operator/webhook.js';
import type { RunEvent } from '../../runbooks/engine/events.js';
import { reportAsMarkdown } from './output/report/markdown.js';
import { ownVersion } from './version.js';

export interface RecordOptions {
  readonly directory: string;
  /** The command line, after the program's name. */
  readonly args: readonly string[];
  readonly settings: Settings;
  readonly accepted: readonly string[];
  readonly webhookUrl: string | undefined;
  readonly redact: (text: string) => string;
  readonly onProblem: (message: string) => void;
}

export interface Ending {
  readonly outcome: 'finished' | 'failed' | 'stopped';
  readonly message: string;
}

/** These take free text, in which a secret need not be one that we know of. */
const PRIVATE_FLAG = /^--(var|check|before-drain|after-uncordon)(=|$)/;

/** All that outlives a run: its log, the webhook's messages and a job summary. None of them can fail it. */
export class RunRecord {
  private readonly log: RunLog;
  private readonly webhook: Webhook | undefined;
  private readonly lines: string[] = [];

  constructor(private readonly options: RecordOptions) {
    const { directory, args, settings, accepted, webhookUrl, onProblem } = options;
    const [first = '', second] = args;
    const command = first === 'kubelet' ? `${first} ${String(second)}` : first;
    this.log = new RunLog(directory, command, onProblem);
    const run = { id: this.log.id, command, by: operatorName() };
    this.webhook = webhookUrl === undefined ? undefined : new Webhook(webhookUrl, run, (message) => this.warn(message));
    this.write({
      type: 'run-started',
      ...run,
      commandLine: ['k3s-rescale', ...args.map(withoutSecrets)].join(' '),
      toolVersion: ownVersion(),
      accepted,
      window: settings.window?.text,
      soakMs: settings.soak,
      job: gitHubJob(),
    });
  }

  /** Undefined if the log could not be kept. */
  get id(): string | undefined {
    return this.log.isKept ? this.log.id : undefined;
  }

  reached(cluster: { readonly context: string; readonly server: string }): void {
    const { context, server } = redactDeep(cluster, this.options.redact);
    if (this.webhook) this.webhook.cluster = context;
    this.write({ type: 'cluster', context, server });
  }

  confirmed(question: string, how: 'terminal' | '--yes'): void {
    this.write({ type: 'confirmed', question, how });
  }

  /** Takes events that have been redacted. */
  hear(event: RunEvent): void {
    // Commands, and the text of cluster.yaml, are left out for the same reason as those flags.
    if (event.type === 'command') return;
    this.write(event.type === 'planned' ? { ...event, plan: { ...event.plan, edit: undefined } } : event);
    this.webhook?.hear(event);
  }

  async end({ outcome, message }: Ending): Promise<void> {
    this.write({ type: 'run-finished', ok: outcome === 'finished', stopped: outcome === 'stopped', message });
    // A result's last line is its verdict, and the report has the table above it.
    await this.webhook?.end(outcome, outcome === 'finished' ? (message.match(/^Done: .*/m)?.[0] ?? message) : message);
    const summary = process.env.GITHUB_STEP_SUMMARY;
    if (!summary) return;
    try {
      appendFileSync(summary, `${reportAsMarkdown(reportOf(parseRunLog(this.lines.join('\n'), this.log.id)))}\n\n`);
    } catch (error) {
      this.options.onProblem(`The job summary cannot be written: ${messageOf(error)}.`);
    }
  }

  private warn(message: string): void {
    this.write({ type: 'notice', message });
    this.options.onProblem(message);
  }

  private write(entry: object): void {
    const safe = redactDeep(entry, this.options.redact);
    const line = JSON.stringify({ version: LOG_VERSION, time: new Date().toISOString(), ...safe });
    this.lines.push(line);
    this.log.append(line);
  }
}

function withoutSecrets(arg: string, index: number, args: readonly string[]): string {
  const [flag, , joined] = PRIVATE_FLAG.exec(arg) ?? [];
  if (joined) return `${String(flag)}…`;
  return PRIVATE_FLAG.exec(args[index - 1] ?? '')?.[2] === '' ? '…' : shellQuote(arg);
}

/** On a runner the user's name says nothing, and the job's does. */
function gitHubJob(): object | undefined {
  const { GITHUB_ACTOR: actor, GITHUB_SHA: commit, GITHUB_SERVER_URL: server } = process.env;
  const { GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: id } = process.env;
  return server && repository && id ? { actor, commit, url: `${server}/${repository}/actions/runs/${id}` } : undefined;
}
