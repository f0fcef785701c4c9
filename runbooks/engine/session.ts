import { hostname, userInfo } from 'node:os';
import { Hetzner } from '../../clients/hetzner/hetzner.js';
import { Kubectl } from '../../clients/kubernetes/kubectl.js';
import { type RemoteHost, SshPool } from '../../clients/ssh/pool.js';
import type { Risk } from '../../model/consent/concern.js';
import { addressesOf, type HetznerServer } from '../../model/hetzner/objects.js';
import type { Settings, Timeouts } from '../../model/settings/settings.js';
import type { Emit } from './events.js';
import { Project } from '../../clients/project/project.js';
import { askUntilAnswered, type RunnerOptions } from './runner.js';

export interface SessionOptions {
  readonly directory: string;
  /** With absolute paths. */
  readonly settings: Settings;
  readonly accepted: readonly Risk[];
  /** False to go by Hetzner's and Kubernetes's evidence alone. */
  readonly useSsh: boolean;
  /** For a command that reports a missing token among its results. Reading `hetzner` then throws instead. */
  readonly tokenOptional?: boolean;
  readonly emit: Emit;
  /** Returns only if the operator agrees. */
  readonly confirm: (question: string, options?: { readonly evenWithYes: boolean }) => Promise<void>;
  readonly askPassphrase?: (file: string) => Promise<string>;
  /** Asks the run to stop at its next safe point. */
  readonly signal: AbortSignal;
}

/** One command's way to the project, the cloud, the cluster and the operator. */
export interface Session extends SessionOptions {
  readonly project: Project;
  readonly hetzner: Hetzner;
  readonly kubectl: Kubectl;
  readonly ssh: SshPool | undefined;
}

/** Opens the clients, which reaches nothing yet, and leaves no connection or plan file behind. */
export async function withSession<T>(options: SessionOptions, work: (session: Session) => Promise<T>): Promise<T> {
  const { directory, settings, emit, askPassphrase } = options;
  const onCommand = (argv: readonly string[]): void => emit({ type: 'command', argv });
  const project = await Project.open(directory, settings.terraform, onCommand);
  const openHetzner = (): Hetzner => new Hetzner({ onCommand, retryMs: settings.timeouts.poll / 2 });
  let hetzner = options.tokenOptional ? undefined : openHetzner();
  const kubectl = new Kubectl({ ...settings.kubernetes, onCommand });
  const ssh = options.useSsh
    ? new SshPool(settings.ssh, {
        askPassphrase,
        onNotice: (message) => emit({ type: 'notice', message }),
        onCommand: (node, argv) => onCommand(['ssh', node, ...argv]),
      })
    : undefined;
  try {
    return await work({
      ...options,
      project,
      kubectl,
      ssh,
      get hetzner() {
        return (hetzner ??= openHetzner());
      },
    });
  } finally {
    ssh?.close();
    project.close();
    await kubectl.close();
  }
}

export function hostOf({ ssh }: Session, server: HetznerServer): RemoteHost | undefined {
  return ssh?.host({ name: server.name, ...addressesOf(server) });
}

/** For steps at which it is safe to stop. */
export function stoppable(session: Session, node?: string): RunnerOptions {
  return { ...unstoppable(session, node), signal: session.signal };
}

/** For steps that lead back to a safe point. */
export function unstoppable({ settings, emit }: Session, node?: string): RunnerOptions {
  return { timeouts: settings.timeouts, emit, node };
}

/** A question outside any node's steps, asked until it gets an answer. */
export function ask<T>(session: Session, name: string, question: () => Promise<T>, limit?: keyof Timeouts): Promise<T> {
  return askUntilAnswered(name, limit ?? 'answer', question, stoppable(session));
}

/** Who is running this, for the lock, the marker and the record. */
export function operator(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container's user need not have a name.
    return `unknown@${hostname()}`;
  }
}
