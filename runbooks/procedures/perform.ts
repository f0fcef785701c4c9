import { adviceAfterStop, Failure } from '../../model/util/errors.js';
import { carryOut, type Outcome } from '../engine/carry-out.js';
import type { Job, Procedure, Request } from '../engine/procedure.js';
import type { Session } from '../engine/session.js';
import { lastWords } from '../fleet/unapplied.js';
import { OperatorPace } from '../operator/pace.js';
import { healthGate } from '../steps/health.js';
import { LeftOver } from './left-over.js';
import { PROCEDURES } from './list.js';

let loaded: Promise<Procedure[]> | undefined;

export function loadProcedures(): Promise<Procedure[]> {
  return (loaded ??= Promise.all(PROCEDURES.map(({ load }) => load())));
}

export interface Performed<J extends Job> extends Outcome<J> {
  /** The last of the verdict's remarks: what is still pending, where a plain apply would do harm. */
  readonly lastWords: readonly string[];
}

/** Runs a procedure on the engine. It returns only if the command may exit 0. Either way, it ends with what is left. */
export async function perform<J extends Job>(
  session: Session,
  procedure: Procedure<J>,
  request: Request,
): Promise<Performed<J>> {
  const leftOver = new LeftOver(session);
  const outcome = await carryOut(session, leftOver.following(procedure), request, {
    procedures: loadProcedures,
    paceFor: (run, review) => new OperatorPace(run, review, healthGate),
  }).catch((error: unknown) => {
    if (error instanceof Failure)
      error.message = [adviceAfterStop(error.message, session.signal), ...lastWords(leftOver.unapplied())].join('\n');
    throw error;
  });
  const words = lastWords(leftOver.unapplied());
  return { ...outcome, verdict: { remarks: [...outcome.verdict.remarks, ...words] }, lastWords: words };
}
