import { settingsSchema } from '../../model/settings/settings.js';
import type { RunEvent } from '../../runbooks/engine/events.js';
import type { Session } from '../../runbooks/engine/session.js';
import { scratchDirectory } from './command.js';

/** A session with these settings that reaches no cluster. */
export function sessionWith(settings: object, more: Partial<Session> = {}) {
  const events: RunEvent[] = [];
  const session = {
    directory: scratchDirectory(),
    settings: settingsSchema.parse(settings),
    emit: (event: RunEvent) => events.push(event),
    signal: new AbortController().signal,
    kubectl: { identity: async () => ({ context: 'prod' }) },
    ...more,
  } as Session;
  return { session, events };
}
