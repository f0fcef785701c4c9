import { absolutePath } from '../../clients/settings-file.js';
import { Failure, messageOf } from '../../model/errors.js';
import { redactDeep, redactor } from '../../model/secrets.js';
import type { Emit } from '../../runbooks/events.js';
import { type Session, withSession } from '../../runbooks/session.js';
import { askSecret, confirm } from './confirm.js';
import { withInterrupts } from './interrupts.js';
import { type ClusterOptions, settingsFor } from './options.js';
import { printJson, printResult } from './output/print.js';
import { jsonLines, plainLines, printJsonLine } from './output/progress.js';

/** What a command has to say at its end, in both formats. */
export interface Outcome {
  readonly text: string;
  readonly json: object;
  /** 1 for a result that is bad news, such as drift. */
  readonly exitCode?: 0 | 1;
}

/** For a command that only reads: with `--format json` it prints one document. */
export async function runQuery(options: ClusterOptions, work: (session: Session) => Promise<Outcome>): Promise<void> {
  const { text, json, exitCode } = await inSession(options, plainLines({ ...options, quiet: true }), work);
  if (options.format === 'json') printJson({ version: 1, ...json });
  else printResult(text);
  process.exitCode = exitCode;
}

/** For a command that changes things: with `--format json` it prints one event a line, and the last is the result. */
export async function runRunbook(options: ClusterOptions, work: (session: Session) => Promise<Outcome>): Promise<void> {
  const asJson = options.format === 'json';
  try {
    const {
      text,
      json,
      exitCode = 0,
    } = await inSession(options, asJson ? jsonLines(options) : plainLines(options), work);
    if (asJson) printJsonLine({ type: 'run-finished', ok: exitCode === 0, ...json });
    else printResult(text);
    process.exitCode = exitCode;
  } catch (error) {
    if (asJson) printJsonLine({ type: 'run-finished', ok: false, message: messageOf(error) });
    throw error;
  }
}

async function inSession(
  options: ClusterOptions,
  show: Emit,
  work: (session: Session) => Promise<Outcome>,
): Promise<Outcome> {
  const settings = settingsFor(options);
  const redact = redactor({ ...process.env, ...settings.terraform.vars });
  try {
    const outcome = await withInterrupts((signal) =>
      withSession(
        {
          directory: absolutePath(options.dir),
          settings,
          accepted: options.accept ?? [],
          useSsh: options.ssh,
          tokenOptional: options.tokenOptional,
          emit: (event) => show(redactDeep(event, redact)),
          confirm: (question) => confirm(question, { yes: options.yes, signal }),
          askPassphrase: process.stdin.isTTY ? (file) => askSecret(`Passphrase for ${file}:`) : undefined,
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
  }
}
