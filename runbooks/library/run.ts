// Every command and every library function reaches a cluster through here, and so gets the same redaction and record.
import type { Settings } from '../../model/settings/settings.js';
import { Failure, messageOf, Stopped } from '../../model/util/errors.js';
import { redactDeep, redactor } from '../../model/util/secrets.js';
import type { Emit } from '../engine/events.js';
import { type RealSessionOptions, type Session, withSession } from '../engine/session.js';
import { validateOperatorCommands } from '../operator/operator-command.js';
import { webhookUrl } from '../operator/webhook.js';
import { type Ending, type Invocation, RunRecord } from './record.js';

/** A terminal or a script. Secrets are removed from everything that it is given. */
export interface Caller extends Omit<RealSessionOptions, 'emit' | 'confirm'> {
  readonly onEvent: Emit;
  /** Returns only if the operator agrees, and then says how, for the record. */
  readonly confirm: (question: string, evenWithYes: boolean) => Promise<string>;
}

export type Work<Result> = (session: Session) => Promise<Result>;

interface Recording<Result> extends Invocation {
  /** Called before the work starts. */
  readonly onRecord: (record: RunRecord) => void;
  readonly endingOf: (result: Result) => Ending;
}

/** For work that changes nothing in the cluster. It keeps no record. */
export function query<Result>(caller: Caller, work: Work<Result>): Promise<Result> {
  return inSession(caller, work);
}

/** For work that changes the cluster. It writes the run log and calls the webhook. */
export async function recordedRun<Result>(
  caller: Caller,
  work: Work<Result>,
  { onRecord, endingOf, ...invocation }: Recording<Result>,
): Promise<Result> {
  const record = await openRecord(caller, invocation);
  const identified: Work<Result> = async (session) => {
    // If the kubeconfig cannot be read, the work says so, provided that it needs one.
    const cluster = await session.kubernetes.identity().catch(() => undefined);
    if (cluster) record.reached(cluster);
    return work(session);
  };
  try {
    onRecord(record);
    const result = await inSession(caller, identified, record);
    await record.end(endingOf(result));
    return result;
  } catch (error) {
    await record.end({ outcome: error instanceof Stopped ? 'stopped' : 'failed', message: messageOf(error) });
    throw error;
  }
}

/** A bad webhook, check or hook is refused first. */
async function openRecord(
  { directory, settings, accepted, onEvent }: Caller,
  invocation: Invocation,
): Promise<RunRecord> {
  const url = webhookUrl(settings, process.env);
  await validateOperatorCommands(settings, directory);
  const redact = redactorFor(settings);
  const onProblem = (message: string): void => onEvent({ type: 'notice', message: redact(message) });
  return new RunRecord({ ...invocation, directory, settings, accepted, webhookUrl: url, redact, onProblem });
}

async function inSession<Result>(caller: Caller, work: Work<Result>, record?: RunRecord): Promise<Result> {
  const redact = redactorFor(caller.settings);
  const options: RealSessionOptions = {
    ...caller,
    emit(event) {
      const safe = redactDeep(event, redact);
      record?.hear(safe);
      caller.onEvent(safe);
    },
    async confirm(question, { evenWithYes } = { evenWithYes: false }) {
      const how = await caller.confirm(redact(question), evenWithYes);
      record?.confirmed(question, how);
    },
  };
  try {
    return redactDeep(await withSession(options, work), redact);
  } catch (error) {
    throw withoutSecrets(error, redact);
  }
}

/** Node prints the stack and the fields of an error that a script does not catch, so those are redacted too. */
function withoutSecrets(error: unknown, redact: (text: string) => string): Error {
  if (!(error instanceof Error)) return new Failure(redact(messageOf(error)));
  const fields = error instanceof Failure ? redactDeep(Object.fromEntries(Object.entries(error)), redact) : {};
  // The message of a DOMException cannot be assigned.
  Object.defineProperty(error, 'message', { value: redact(error.message), writable: true, configurable: true });
  return Object.assign(error, fields, { stack: error.stack && redact(error.stack) });
}

function redactorFor({ terraform, webhook: { urlEnv } }: Settings): (text: string) => string {
  return redactor({ ...process.env, ...terraform.vars, 'the webhook': urlEnv && process.env[urlEnv] });
}
