// The runbooks as a library. The types here name no client, so that a consumer needs none of their typings.
import { absolutePath, programPath, readSettings } from '../clients/project/settings-file.js';
import type { Risk } from '../model/consent/concern.js';
import { parseTypeList } from '../model/hetzner/server-types.js';
import { Failure } from '../model/util/errors.js';
import type { Role } from '../model/kube/objects.js';
import { redactDeep, redactor } from '../model/util/secrets.js';
import type { Backup } from '../model/stored/snapshot.js';
import { validateOperatorCommands } from './operator/operator-command.js';
import type { Emit, NodeResult, RunPlan } from './engine/events.js';
import type { Request } from './engine/procedure.js';
import { type RealSessionOptions, type Session, withSession } from './engine/session.js';
import { applyWhenInStock } from './procedures/resize/await-stock.js';
import { reviewResizes } from './procedures/resize/review.js';
import { takeSnapshot } from './procedures/snapshot.js';

export { type Concern, isRefusal, type Risk } from '../model/consent/concern.js';
export { Failure, UsageError } from '../model/util/errors.js';
export type { Backup } from '../model/stored/snapshot.js';
export type { NodeResult, PlannedNode, RunEvent, RunPlan } from './engine/events.js';

export interface ProjectOptions {
  /** Holds rescale.yaml, and cluster.yaml or the Terraform files. Default: the current directory. */
  readonly directory?: string;
  /** Called for each step, wait and notice. Default: nothing is told. */
  readonly onEvent?: Emit;
  /** Stops the run at its next safe point, with the server on. */
  readonly signal?: AbortSignal;
}

export interface ResizeOptions extends ProjectOptions {
  /** Servers' names, `POOL/KEY`s and pools. Default: all. */
  readonly nodes?: readonly string[];
  readonly role?: Role;
  /** A type, or several with commas in order of preference. Default: the type that the configuration has for each node. */
  readonly to?: string;
  /** How long to wait for a type that is sold out, in milliseconds. Default: such a type is refused. */
  readonly waitForStockMs?: number;
  /** Lets `to` and `keepDisk` edit your own Terraform files. Default: only cluster.yaml is edited. */
  readonly write?: boolean;
  /** Has the configuration keep each resized server's disk. Default: as the configuration says. */
  readonly keepDisk?: boolean;
  /** The risks consented to. Default: none. */
  readonly accept?: readonly Risk[];
  /** Refuses if more resizes than this are pending. Default: no limit. */
  readonly maxNodes?: number;
  /** How many workers may be out at a time. Default: 1. */
  readonly maxUnavailable?: number;
}

export interface Consent {
  /** Asked before anything is changed. Return true to go ahead. */
  readonly confirm: (question: string) => boolean | Promise<boolean>;
}

/** What `resize` would do, and all that it would refuse. It changes nothing. */
export function planResize(options: ResizeOptions = {}): Promise<RunPlan> {
  return inProject(options, async (session) => (await reviewResizes(session, requestOf(options))).plan);
}

/** Resizes one node at a time, as `k3s-rescale apply` does. After any failure, call it again. */
export function resize(options: ResizeOptions & Consent): Promise<NodeResult[]> {
  return inProject(options, async (session) => {
    const { nodes, verdict } = await applyWhenInStock(session, requestOf(options));
    for (const message of verdict.remarks) session.emit({ type: 'notice', message });
    return nodes;
  });
}

/** Saves the cluster's datastore, and keeps a verified copy in the project. */
export function snapshot(options: ProjectOptions & Consent): Promise<Backup> {
  return inProject(options, (session) => takeSnapshot(session, 'on-demand'));
}

function requestOf(options: ResizeOptions): Request {
  const { nodes = [], role, to, maxNodes, maxUnavailable, write, keepDisk, waitForStockMs } = options;
  const types = to === undefined ? undefined : parseTypeList(to);
  return { names: nodes, role, to: types, maxNodes, maxUnavailable, write, keepDisk, waitForStockMs };
}

async function inProject<T>(
  { directory = '.', accept = [], onEvent, confirm, signal }: ResizeOptions & Partial<Consent>,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const settings = readSettings(directory);
  const { TERRAFORM_BINARY_NAME: usual } = process.env;
  const binary = settings.terraform.binary ?? (usual ? programPath(usual) : undefined);
  const redact = redactor({ ...process.env, ...settings.terraform.vars });
  // A listener that throws must not end a step that is bringing a server back.
  const listenerFailed = new AbortController();
  const options: RealSessionOptions = {
    directory: absolutePath(directory),
    settings: { ...settings, terraform: { ...settings.terraform, binary } },
    accepted: accept,
    useSsh: true,
    signal: AbortSignal.any([listenerFailed.signal, ...(signal ? [signal] : [])]),
    emit(event) {
      try {
        onEvent?.(redactDeep(event, redact));
      } catch (error) {
        listenerFailed.abort(error);
      }
    },
    async confirm(question) {
      if ((await confirm?.(question)) !== true) throw new Failure('Not confirmed. Nothing was changed.');
    },
  };
  try {
    await validateOperatorCommands(settings, options.directory);
    return redactDeep(await withSession(options, work), redact);
  } catch (error) {
    if (error instanceof Failure) error.message = redact(error.message);
    throw error;
  }
}
