import { carryOut, type Outcome } from '../engine/carry-out.js';
import type { Job, Procedure, Request } from '../engine/procedure.js';
import type { Session } from '../engine/session.js';
import { OperatorPace } from '../operator/pace.js';
import { healthGate } from '../steps/health.js';
import { PROCEDURES } from './list.js';

let loaded: Promise<Procedure[]> | undefined;

export function loadProcedures(): Promise<Procedure[]> {
  return (loaded ??= Promise.all(PROCEDURES.map(({ load }) => load())));
}

/** Runs a procedure on the engine. It returns only if the command may exit 0. */
export function perform<J extends Job>(
  session: Session,
  procedure: Procedure<J>,
  request: Request,
): Promise<Outcome<J>> {
  return carryOut(session, procedure, request, {
    procedures: loadProcedures,
    paceFor: (run, review) => new OperatorPace(run, review, healthGate),
  });
}
