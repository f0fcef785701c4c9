import type { Clients } from '../../clients/clients.js';
import { type ClientOptions, withClients } from '../../clients/open.js';
import type { Risk } from '../../model/consent/concern.js';
import type { Settings } from '../../model/settings/settings.js';
import type { Reader } from '../fleet/reader.js';
import type { Emit } from './events.js';
import { askUntilAnswered, type RunnerOptions } from './runner.js';

/** The operator's side of a command. */
export interface SessionOptions {
  /** With absolute paths. */
  readonly settings: Settings;
  readonly accepted: readonly Risk[];
  readonly emit: Emit;
  /** Returns only if the operator agrees. */
  readonly confirm: (question: string, options?: { readonly evenWithYes: boolean }) => Promise<void>;
  /** Asks the run to stop at its next safe point. */
  readonly signal: AbortSignal;
}

export type RealSessionOptions = SessionOptions & Omit<ClientOptions, 'onCommand' | 'onNotice'>;

/** One command's way to the project, the cloud, the cluster and the operator. */
export interface Session extends SessionOptions, Reader {}

export function createSession(options: SessionOptions, clients: Clients): Session {
  const { settings, accepted, emit, confirm, signal } = options;
  const { project, kubernetes, prometheus, guests, workstation, clock } = clients;
  const session: Session = {
    ...{ settings, accepted, emit, confirm, signal, project, kubernetes, prometheus, guests, workstation, clock },
    get hetzner() {
      return clients.hetzner;
    },
    ask: (name, question, limit = 'answer') => askUntilAnswered(name, limit, question, stoppable(session)),
  };
  return session;
}

/** Does the work with the real clients. */
export function withSession<T>(options: RealSessionOptions, work: (session: Session) => Promise<T>): Promise<T> {
  const { emit } = options;
  const onCommand = (argv: readonly string[]): void => emit({ type: 'command', argv });
  const onNotice = (message: string): void => emit({ type: 'notice', message });
  return withClients({ ...options, onCommand, onNotice }, (clients) => work(createSession(options, clients)));
}

/** For steps at which it is safe to stop. */
export function stoppable(session: Session, node?: string): RunnerOptions {
  return { ...unstoppable(session, node), signal: session.signal };
}

/** For steps that lead back to a safe point. */
export function unstoppable({ settings, emit, clock }: Session, node?: string): RunnerOptions {
  return { timeouts: settings.timeouts, emit, clock, node };
}
