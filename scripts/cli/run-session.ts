import { absolutePath } from '../../clients/project/settings-file.js';
import type { Settings } from '../../model/settings/settings.js';
import { messageOf, UsageError } from '../../model/util/errors.js';
import type { Session } from '../../runbooks/engine/session.js';
import type { RunRecord } from '../../runbooks/library/record.js';
import { type Caller, query, recordedRun } from '../../runbooks/library/run.js';
import { askSecret, confirm } from './confirm.js';
import { type ControlOptions, withControls } from './control-options.js';
import { withInterrupts } from './interrupts.js';
import type { ClusterOptions } from './options.js';
import { canShowLive, liveView } from './output/live/view.js';
import { printJson, printProgress, printResult } from './output/print.js';
import { type Display, jsonLines, plainLines, printJsonLine } from './output/progress.js';
import { invocationOf, writeJobSummary } from './record.js';
import { settingsFor } from './settings.js';

/** What a command prints at its end, in both formats. */
export interface Outcome {
  readonly text: string;
  readonly json: object;
  /** It is 1 for a result that needs attention, such as drift. */
  readonly exitCode?: 0 | 1;
}

type Options = ClusterOptions & ControlOptions;
type Style = 'query' | 'runbook';
type Work<Result = Outcome> = (session: Session) => Promise<Result>;

/**
 * For a command that only reads: with `--format json` it prints one document. `asMarkdown` is given the outcome after
 * secrets are taken out, because an escaped secret would no longer be recognised.
 */
export async function runQuery<Result extends Outcome>(
  options: Options,
  work: Work<Result>,
  asMarkdown?: (outcome: Result) => string,
): Promise<void> {
  const outcome = await atTerminal(options, 'query', (caller) => query(caller, work));
  const text = options.format === 'markdown' && asMarkdown ? asMarkdown(outcome) : outcome.text;
  printDocument(options, { ...outcome, text });
}

/** For a command that changes things in one short step: it prints like a query, and is recorded like a runbook. */
export async function runShortCommand(options: Options, work: Work): Promise<void> {
  printDocument(options, await recorded(options, 'query', work));
}

/** For a command that changes things: with `--format json` it prints one event per line, and the last is the result. */
export async function runRunbook(options: Options, work: Work): Promise<void> {
  const asJson = options.format === 'json';
  let record: RunRecord | undefined;
  const pointToRecord = (): void => {
    if (record?.id !== undefined && process.stderr.isTTY) printProgress(`\nRecord: k3s-rescale report ${record.id}\n`);
  };
  try {
    const { text, json, exitCode = 0 } = await recorded(options, 'runbook', work, (opened) => (record = opened));
    process.exitCode = exitCode;
    if (asJson) {
      printJsonLine({ type: 'run-finished', ok: exitCode === 0, run: record?.id, ...json });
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

async function recorded(
  options: Options,
  style: Style,
  work: Work,
  onRecord?: (record: RunRecord) => void,
): Promise<Outcome> {
  return atTerminal(options, style, async (caller) => {
    let record: RunRecord | undefined;
    try {
      return await recordedRun(caller, work, {
        ...invocationOf(process.argv.slice(2)),
        onRecord(opened) {
          record = opened;
          onRecord?.(opened);
        },
        endingOf: ({ exitCode, text }) => ({ outcome: exitCode ? 'failed' : 'finished', message: text }),
      });
    } finally {
      if (record) writeJobSummary(record, (message) => caller.onEvent({ type: 'notice', message }));
    }
  });
}

/** Gives a run its flags, its display, its questions at the terminal, and Ctrl-C. */
async function atTerminal<Result>(
  options: Options,
  style: Style,
  run: (caller: Caller) => Promise<Result>,
): Promise<Result> {
  const settings = withControls(settingsFor(options), options);
  const display = displayFor(options, settings, style);
  try {
    return await withInterrupts(
      (signal) =>
        run({
          directory: absolutePath(options.dir),
          settings,
          accepted: options.accept ?? [],
          useSsh: options.ssh,
          tokenOptional: options.tokenOptional,
          onEvent: (event) => display.show(event),
          async confirm(question, evenWithYes) {
            if (options.yes && !evenWithYes) return '--yes';
            await display.whileAsking(() => confirm(question, { signal }));
            return 'terminal';
          },
          askPassphrase: process.stdin.isTTY
            ? (file) => display.whileAsking(() => askSecret(`Passphrase for ${file}:`))
            : undefined,
          signal,
        }),
      style === 'runbook',
    );
  } finally {
    display.close();
  }
}

function displayFor({ format, verbose }: Options, { soak }: Settings, style: Style): Display {
  const quiet = style === 'query';
  if (format === 'json' && !quiet) return jsonLines({ verbose });
  return canShowLive() ? liveView({ verbose, quiet }, soak) : plainLines({ verbose, quiet });
}

function printDocument({ format }: Options, { text, json, exitCode }: Outcome): void {
  if (format === 'json') printJson({ version: 1, ...json });
  else printResult(text);
  process.exitCode = exitCode;
}
