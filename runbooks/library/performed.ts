import type { Job } from '../engine/procedure.js';
import type { Session } from '../engine/session.js';
import type { Performed } from '../procedures/perform.js';

/** A script gets the verdict's remarks as notices, where a terminal shows them below the result. */
export async function withRemarks<J extends Job>(session: Session, run: Promise<Performed<J>>): Promise<Performed<J>> {
  const performed = await run;
  for (const message of performed.verdict.remarks) session.emit({ type: 'notice', message });
  return performed;
}
