import { absolutePath } from '../../clients/project/settings-file.js';
import { Failure, messageOf, Stopped, UsageError } from '../../model/util/errors.js';
import { redactDeep, redactor } from '../../model/util/secrets.js';
import type { Settings } from '../../model/settings/settings.js';
import { validateOperatorCommands } from '../../runbooks/operator/operator-command.js';
import { webhookUrl } from '../../runbooks/operator/webhook.js';
import { type Session, withSession } from '../../runbooks/engine/session.js';
import { askSecret, confirm } from './confirm.js';
import { type ControlOptions, withControls } from './control-options.js';
import { withInterrupts } from './interrupts.js';
import type { ClusterOptions } from './options.js';
import { canShowLive, liveView } from './output/live/view.js';
import { printJson, printProgress, printResult } from './output/print.js';
import { type Display, jsonLines, plainLines, printJsonLine } from './output/progress.js';
import { RunRecord } from './record.js';
import { settingsFor } from './settings.js';

/** What a command has to say at its end, in both formats. */
export interface Outcome {
  readonly text: string;
  readonly json: object;
  /** 1 for a result that is bad news, such as drift. */
  readonly exitCode?: 0 | 1;
}

type Options = ClusterOptions & ControlOptions;
type Style = 'query' | 'runbook';
type Work<Result = Outcome> = (session: Session) => Promise<Result>;

interface Setting {
  readonly options: Options;
  readonly settings: Settings;
  readonly display: Display;
  readonly redact: (text: string) => string;
  readonly record?: RunRecord;
}

/**
 * For a command that only reads: with `--format json` it prints one document. `asMarkdown` is given the outcome after
 * secrets are taken out, since one that has been escaped is no longer recognised.
 */
export async function runQuery<Result extends Outcome>(
  options: Options,
  work: Work<Result>,
  asMarkdown?: (outcome: Result) => string,
): Promise<void> {
  const settings = withControls(settingsFor(options), options);
  const display = displayFor(options, settings, 'query');
  const outcome = await inSession({ options, settings, display, redact: redactorFor(settings) }, work);
  const text = options.format === 'markdown' && asMarkdown ? asMarkdown(outcome) : outcome.text;
  printDocument(options, { ...outcome, text });
}

/** For a command that changes things in one short step: it prints like a query, and is recorded like a runbook. */
export async function runShortCommand(options: Options, work: Work): Promise<void> {
  printDocument(options, await recorded(await openRecord(options, 'query'), work));
}

/** For a command that changes things: with `--format json` it prints one event a line, and the last is the result. */
export async function runRunbook(options: Options, work: Work): Promise<void> {
  const asJson = options.format === 'json';
  let record: RunRecord | undefined;
  const pointToRecord = (): void => {
    if (record?.id !== undefined && process.stderr.isTTY) printProgress(`\nRecord: k3s-rescale report ${record.id}\n`);
  };
  try {
    const setting = await openRecord(options, 'runbook');
    ({ record } = setting);
    const { text, json, exitCode = 0 } = await recorded(setting, work);
    process.exitCode = exitCode;
    if (asJson) {
      printJsonLine({ type: 'run-finished', ok: exitCode === 0, run: record.id, ...json });
      return;
    }
    pointToRecord();
    printResult(text);
  } catch (error) {
    if (asJson) printJsonLine({ type: 'run-finished', ok: false, run: record?.id, message: messageOf(error) });
    else if (!(error instanceof UsageError)) pointToRecord();
    throw error;
  }
}

/** Refuses bad controls, then starts the record. */
async function openRecord(options: Options, style: Style): Promise<Required<Setting>> {
  const directory = absolutePath(options.dir);
  const settings = withControls(settingsFor(options), options);
  const url = webhookUrl(settings, process.env);
  await validateOperatorCommands(settings, directory);
  const redact = redactorFor(settings);
  const display = displayFor(options, settings, style);
  const record = new RunRecord({
    directory,
    args: process.argv.slice(2),
    settings,
    accepted: options.accept ?? [],
    webhookUrl: url,
    redact,
    onProblem: (message) => display.show({ type: 'notice', message: redact(message) }),
  });
  return { options, settings, display, redact, record };
}

async function recorded(setting: Required<Setting>, work: Work): Promise<Outcome> {
  const { record } = setting;
  try {
    const outcome = await inSession(setting, async (session) => {
      // A kubeconfig that cannot be read is the work's to report, if the work needs one.
      const cluster = await session.kubernetes.identity().catch(() => undefined);
      if (cluster) record.reached(cluster);
      return work(session);
    });
    await record.end({ outcome: outcome.exitCode ? 'failed' : 'finished', message: outcome.text });
    return outcome;
  } catch (error) {
    await record.end({ outcome: error instanceof Stopped ? 'stopped' : 'failed', message: messageOf(error) });
    throw error;
  }
}

async function inSession<Result extends Outcome>(
  { options, settings, display, redact, record }: Setting,
  work: Work<Result>,
): Promise<Result> {
  try {
    const outcome = await withInterrupts((signal) =>
      withSession(
        {
          directory: absolutePath(options.dir),
          settings,
          accepted: options.accept ?? [],
          useSsh: options.ssh,
          tokenOptional: options.tokenOptional,
          emit(event) {
            const safe = redactDeep(event, redact);
            record?.hear(safe);
            display.show(safe);
          },
          async confirm(question, { evenWithYes } = { evenWithYes: false }) {
            const yes = options.yes && !evenWithYes;
            if (!yes) await display.whileAsking(() => confirm(redact(question), { signal }));
            record?.confirmed(question, yes ? '--yes' : 'terminal');
          },
          askPassphrase: process.stdin.isTTY
            ? (file) => display.whileAsking(() => askSecret(`Passphrase for ${file}:`))
            : undefined,
          signal,
        },
        work,
      ),
    );
    return redactDeep(outcome, redact);
  } catch (error) {
    if (!(error instanceof Error)) throw new Failure(redact(messageOf(error)));
    error.message = redact(error.message);
    throw error;
  } finally {
    display.close();
  }
}

function displayFor({ format, verbose }: Options, { soak }: Settings, style: Style): Display {
  const quiet = style === 'query';
  if (format === 'json' && !quiet) return jsonLines({ verbose });
  return canShowLive() ? liveView({ verbose, quiet }, soak) : plainLines({ verbose, quiet });
}

function redactorFor({ terraform, webhook: { urlEnv } }: Settings): (text: string) => string {
  return redactor({ ...process.env, ...terraform.vars, 'the webhook': urlEnv && process.env[urlEnv] });
}

function printDocument({ format }: Options, { text, json, exitCode }: Outcome): void {
  if (format === 'json') printJson({ version: 1, ...json });
  else printResult(text);
  process.exitCode = exitCode;
}
