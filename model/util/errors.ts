/** Something was refused or went wrong. The message says what happened, what state things are in, and what to do next. */
export class Failure extends Error {
  readonly exitCode: 1 | 2 = 1;
}

/** Wrong usage or unreadable input. Nothing has been changed. */
export class UsageError extends Failure {
  override readonly exitCode = 2;
}

/** The operator, or the maintenance window, stopped a run that had not failed. The run is still not done. */
export class Stopped extends Failure {}

/** A request got no answer, which is not the same as a bad answer. Retrying may work. */
export class Unreachable extends Failure {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** After the operator has stopped a run there is no cause to remove, so the advice is reworded. */
export function adviceAfterStop(message: string, signal: AbortSignal | undefined): string {
  const wasStopped = signal?.aborted === true && message.includes(messageOf(signal.reason));
  return wasStopped ? message.replaceAll('Remove the cause, then run', 'To continue, run') : message;
}

const NOTHING_CHANGED = /Nothing was changed\.|(?:, so|, and) nothing was changed(?=\.)/.source;

/**
 * Removes "Nothing was changed" from a refusal that is passed on by a run which has changed something, or which says
 * that itself.
 */
export function withoutNothingChanged(message: string): string {
  return message.replace(new RegExp(` ?(?:${NOTHING_CHANGED})`, 'g'), '');
}

/** The same for a command that must not be run again: the advice that follows on that line goes too. */
export function withoutAdvice(message: string): string {
  return message.replace(new RegExp(`\\s*(?:${NOTHING_CHANGED})(\\.?).*`, 'g'), '$1');
}
