import { ownManifest } from '../../clients/project/own-package.js';
import { RunLog } from '../../clients/project/run-logs.js';
import { operatorName } from '../../clients/workstation/this-machine.js';
import { LOG_VERSION, parseRunLog } from '../../model/run/log.js';
import { type Report, reportOf } from '../../model/run/report.js';
import type { Settings } from '../../model/settings/settings.js';
import { redactDeep } from '../../model/util/secrets.js';
import type { RunEvent } from '../engine/events.js';
import { Webhook } from '../operator/webhook.js';

/** How a run was started. */
export interface Invocation {
  /** Such as `apply` or `kubelet apply`. */
  readonly command: string;
  /** What the report shows. It must hold no secret. */
  readonly commandLine: string;
}

interface RecordOptions extends Invocation {
  readonly directory: string;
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

/** A run's log and its webhook messages. A problem with either never fails the run. */
export class RunRecord {
  private readonly log: RunLog;
  private readonly webhook: Webhook | undefined;
  private readonly lines: string[] = [];

  constructor(private readonly options: RecordOptions) {
    const { directory, command, commandLine, settings, accepted, webhookUrl, onProblem } = options;
    this.log = new RunLog(directory, command, onProblem);
    const run = { id: this.log.id, command, by: operatorName() };
    this.webhook = webhookUrl === undefined ? undefined : new Webhook(webhookUrl, run, (message) => this.warn(message));
    this.write({
      type: 'run-started',
      ...run,
      commandLine,
      toolVersion: ownManifest().version,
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

  confirmed(question: string, how: string): void {
    this.write({ type: 'confirmed', question, how });
  }

  /** Takes events that have been redacted. */
  hear(event: RunEvent): void {
    // Commands and the text of cluster.yaml are left out, because they may hold a secret that we cannot recognise.
    if (event.type === 'command') return;
    this.write(event.type === 'planned' ? { ...event, plan: { ...event.plan, edit: undefined } } : event);
    this.webhook?.hear(event);
  }

  async end({ outcome, message }: Ending): Promise<void> {
    this.write({ type: 'run-finished', ok: outcome === 'finished', stopped: outcome === 'stopped', message });
    // The webhook gets only the result's "Done" line. The report has the rest.
    await this.webhook?.end(outcome, outcome === 'finished' ? (message.match(/^Done: .*/m)?.[0] ?? message) : message);
  }

  /** It works even if the log could not be written. */
  report(): Report {
    return reportOf(parseRunLog(this.lines.join('\n'), this.log.id));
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

/** On GitHub's runners every run has the same user name, so the job is recorded too. */
function gitHubJob(): object | undefined {
  const { GITHUB_ACTOR: actor, GITHUB_SHA: commit, GITHUB_SERVER_URL: server } = process.env;
  const { GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: id } = process.env;
  return server && repository && id ? { actor, commit, url: `${server}/${repository}/actions/runs/${id}` } : undefined;
}
