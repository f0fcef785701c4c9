import type { Clients } from '../../clients/clients.js';
import type { Timeouts } from '../../model/settings/settings.js';
import { Failure, withoutNothingChanged } from '../../model/util/errors.js';

/** Runs a query as a named step, and retries it until it gets an answer or the limit passes. */
type Ask = <T>(name: string, question: () => Promise<T>, limit?: keyof Timeouts) => Promise<T>;

/** For reads whose caller does the retrying: one try, and no step of its own. */
export const askOnce: Ask = (_, question) => question();

export interface Reader extends Clients {
  readonly ask: Ask;
}

/** What a source said, or why it did not. */
export type Answer<Value> = { value: Value; problem?: undefined } | { value?: undefined; problem: string };

export async function attempt<Value>(question: () => Value | Promise<Value>): Promise<Answer<Value>> {
  try {
    return { value: await question() };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { problem: withoutNothingChanged(error.message) };
  }
}
