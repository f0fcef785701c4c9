// The product's commands, called as the command line calls them.
import type { Clients } from '../clients/clients.js';
import type { NodeResult } from '../runbooks/engine/events.js';
import type { Request } from '../runbooks/engine/procedure.js';
import { createSession, type Session, type SessionOptions } from '../runbooks/engine/session.js';
import { kubeletApply } from '../runbooks/procedures/kubelet/apply.js';
import { reviewKubelets } from '../runbooks/procedures/kubelet/review.js';
import { verifyKubelets } from '../runbooks/procedures/kubelet/verify.js';
import { perform } from '../runbooks/procedures/perform.js';
import { abort } from '../runbooks/procedures/resize/abort.js';
import { applyWhenInStock } from '../runbooks/procedures/resize/await-stock.js';
import { finish } from '../runbooks/procedures/resize/finish.js';
import { prepare } from '../runbooks/procedures/resize/prepare.js';
import { reviewResizes } from '../runbooks/procedures/resize/review.js';
import { restoreSnapshot } from '../runbooks/procedures/restore/restore.js';
import { replace, retire, scale } from '../runbooks/procedures/turnover/commands.js';
import { examine } from '../runbooks/queries/doctor/doctor.js';
import { readStatus } from '../runbooks/queries/status/status.js';
import { takeSnapshot } from '../runbooks/procedures/snapshot.js';
import type { Command, CommandName, Ending } from './record.js';
import { settingsFor } from './settings.js';
import type { WorkingCopy } from './world/checkout.js';

interface Call {
  readonly session: Session;
  readonly request: Request;
  readonly copy: WorkingCopy;
  readonly without: readonly string[];
}

const QUIETLY: Ending = { exit: 0, message: '' };

const COMMANDS: Readonly<Record<CommandName, (call: Call) => Promise<Ending>>> = {
  apply: ({ session, request }) => applyWhenInStock(session, request).then(endingOf),
  prepare: ({ session, request }) => perform(session, prepare, request).then(endingOf),
  finish: ({ session, request }) => perform(session, finish, request).then(endingOf),
  abort: ({ session, request }) => perform(session, abort, request).then(endingOf),
  'kubelet apply': ({ session, request }) => perform(session, kubeletApply, request).then(endingOf),
  replace: ({ session, request }) => perform(session, replace, { ...request, write: true }).then(endingOf),
  retire: ({ session, request }) => perform(session, retire, { ...request, write: true }).then(endingOf),
  scale: ({ session, request }) => perform(session, scale, { ...request, write: true }).then(endingOf),
  async restore({ session, copy, without }) {
    const options = { snapshot: copy.snapshots.at(-1) ?? 'none', without, dryRun: false, onPlan: () => undefined };
    const { stillMarked, remarks } = await restoreSnapshot(session, options);
    return { exit: stillMarked.length > 0 ? 1 : 0, message: [...stillMarked, ...remarks].join('\n') };
  },
  snapshot: ({ session }) => takeSnapshot(session, 'manual').then(() => QUIETLY),
  plan: ({ session, request }) => reviewResizes(session, request).then(() => QUIETLY),
  doctor: ({ session }) => examine(session).then(() => QUIETLY),
  'kubelet check': ({ session, request }) => reviewKubelets(session, request).then(() => QUIETLY),
  'kubelet verify': ({ session, request }) =>
    verifyKubelets(session, request, { lengthMs: 0, intervalMs: 10_000 }).then(() => QUIETLY),
  async status({ session }) {
    const { nodes, drift, unreachable } = await readStatus(session);
    const reported = nodes.map(({ name, hetzner, kubernetes }) => ({
      name,
      status: hetzner?.status,
      type: hetzner?.type,
      cordoned: kubernetes?.cordoned,
    }));
    return { ...QUIETLY, status: { isClean: drift.length + unreachable.length === 0, nodes: reported } };
  },
};

/** Runs a command as if `--yes` were given, and throws what the product throws. */
export function execute(
  command: Command,
  clients: Clients,
  copy: WorkingCopy,
  io: Pick<SessionOptions, 'emit' | 'signal'>,
): Promise<Ending> {
  const { name, nodes = [], to, accept = [], noSsh, waitForStockMs, maxUnavailable, count } = command;
  const options: SessionOptions = {
    ...io,
    settings: settingsFor(command, clients.project.clusterFile ? undefined : copy.kubelet),
    accepted: ['api-downtime', 'tight-memory', 'rewind', ...accept, ...(noSsh ? (['no-snapshot'] as const) : [])],
    confirm: () => Promise.resolve(),
  };
  return COMMANDS[name]({
    session: createSession(options, clients),
    request: { names: nodes, to: to?.split(','), waitForStockMs, maxUnavailable, count },
    copy,
    without: command.without ?? [],
  });
}

function endingOf({
  nodes,
  verdict,
}: {
  nodes: readonly NodeResult[];
  verdict: { remarks: readonly string[] };
}): Ending {
  const results = nodes.map(({ node, after }) => ({ node, type: after.type }));
  return { exit: 0, message: verdict.remarks.join('\n'), results };
}
