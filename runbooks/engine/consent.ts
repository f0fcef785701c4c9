import { type Concern, isRefusal } from '../../model/consent/concern.js';
import { Failure } from '../../model/util/errors.js';
import { counted } from '../../model/util/text.js';
import type { Session } from './session.js';

/** The preflight found reasons not to start. */
export class Refused extends Failure {
  constructor(
    message: string,
    readonly concerns: readonly Concern[],
  ) {
    super(message);
  }
}

interface Proposal {
  /** With the accepted risks already turned into warnings. The operator has been shown them. */
  readonly concerns: readonly Concern[];
  readonly question?: string;
  readonly wayOut?: string;
}

/** Returns only if nothing is refused and the operator agrees. `refuse` words the refusal, for concerns that were not shown. */
export async function obtainConsent(
  session: Session,
  { concerns, question, wayOut }: Proposal,
  refuse?: (concerns: readonly Concern[]) => Refused,
): Promise<void> {
  const refusals = concerns.filter(isRefusal);
  if (refusals.length > 0) {
    const refused = `Refused, for ${counted(refusals.length, 'reason')} given above. Nothing was changed.`;
    throw refuse?.(refusals) ?? new Refused(wayOut ? `${refused}\n${wayOut}` : refused, refusals);
  }
  if (question !== undefined) await session.confirm(question);
}
