// `rehearse`: review the run on the real cluster, copy that cluster into a lab, and carry the run out there.
import { join } from 'node:path';
import type { z } from 'zod';
import { type CopySource, readClusterSize, readCopySource } from '../../clients/kubernetes/copy-source.js';
import { Kubectl } from '../../clients/kubernetes/kubectl.js';
import { readSettings } from '../../clients/project/settings-file.js';
import { askLab } from '../../lab/control.js';
import type { LedgerEvent } from '../../lab/ledger/events.js';
import { isRefusal, type Risk } from '../../model/consent/concern.js';
import { requireCopiable } from '../../model/copy/copy.js';
import { doubtsAbout, doubtsAboutBudgets, limitsOf } from '../../model/copy/doubts.js';
import { compareWithPlan, inThePlansWords, placementOf } from '../../model/copy/outcome.js';
import { podsBelowTheirStandard } from '../../model/copy/pod-security.js';
import type { Rehearsal } from '../../model/copy/rehearsal.js';
import { budgetSchema, itemsOf, podSchema } from '../../model/kube/objects.js';
import type { ClusterView } from '../../model/kube/view.js';
import type { Settings } from '../../model/settings/settings.js';
import { Failure, messageOf } from '../../model/util/errors.js';
import { counted, listed } from '../../model/util/text.js';
import type { Request } from '../../runbooks/engine/procedure.js';
import type { Session } from '../../runbooks/engine/session.js';
import { type ResizeReview, reviewResizes } from '../../runbooks/procedures/resize/review.js';
import { type TemporaryLab, withLab } from '../demo/temporary-lab.js';
import { copyOfFleet, resizesIn } from './copy-of-fleet.js';
import { drainsIn, failureIn, nodesIn } from './result.js';
import { applyOnCopy, type CopyEvent } from './run-on-copy.js';
import { saveCopy } from './save.js';

interface RehearsalRequest extends Request {
  /** Keeps the copy in this file, also when the run is refused or fails. */
  readonly save?: string;
}

/** These rules refuse only because of the time of the rehearsal, or the token that it uses. */
const NOT_NOW = ['outside-window', 'read-only-token'];
/** The real preflight has judged these by facts that the copy lacks: the history of resizes, and an external datastore. */
const JUDGED_ALREADY: readonly Risk[] = ['undo-resize', 'api-downtime'];

/** It only reads the session's project, cloud and cluster. Its progress is emitted as notices, and it prints nothing. */
export async function rehearse(session: Session, request: RehearsalRequest): Promise<Rehearsal> {
  const { settings, signal } = session;
  const say = (message: string): void => session.emit({ type: 'notice', message });
  const { review, source } = await readOriginal(session, request);
  const { fleet, plan } = review;
  const copy = copyOfFleet(review, source);
  if (request.save !== undefined) saveCopy(copy, request.save);

  const resizes = resizesIn(review);
  const planned = resizes.map(({ target, goal }) => ({
    node: target.name,
    from: target.server.server_type.name,
    to: goal.to,
  }));
  const refusals = review.concerns.filter((concern) => isRefusal(concern) && !NOT_NOW.includes(concern.rule));
  const unrehearsed = {
    ...{ cluster: plan.cluster, refusals, nodes: nodesIn([], planned), drains: [], down: [], placement: [] },
    ...{ doubts: [], conditions: conditionsOf(review, request), limits: [], savedTo: request.save },
  };
  if (refusals.length > 0) return { outcome: 'refused', ...unrehearsed };
  requireAtRest(review);
  if (resizes.length === 0) return { outcome: 'nothing-to-do', ...unrehearsed };

  const pods = copy.objects.filter(({ kind }) => kind === 'Pod').length;
  say(`Starting a copy with ${counted(copy.nodes.length, 'node')} and ${counted(pods, 'pod')} on this machine.`);
  const prepare = (root: string): { from: string } => ({ from: saveCopy(copy, join(root, 'copy.json')) });
  const run = await withLab(prepare, { onProgress: say, signal, isolated: true }, async (lab) => {
    const before = await viewOf(lab, fleet.view);
    const args = [...flagsFor(session, request, readSettings(lab.directory)), '--', ...planned.map(({ node }) => node)];
    await lab.takeSummary();
    const events = await applyOnCopy(lab, args, { signal, onEvent: (event) => progressOf(event).forEach(say) });
    const { events: seen } = await askLab(lab.directory, 'ledger', { reset: false });
    // After a failure, the copy's API may be down.
    const after = await viewOf(lab, fleet.view).catch((error: unknown) => {
      if (failureIn(events) === undefined) throw error;
    });
    return { before, after, events, seen };
  }).catch((error: unknown) => {
    signal.throwIfAborted();
    if (error instanceof Failure) throw error;
    throw new Failure(`The copy could not be run. Your cluster was not changed.\n${messageOf(error)}`);
  });

  const drained = resizes.map(({ target }) => target.nodeName);
  const { policies, unread } = source;
  const { podSelector } = settings.drain;
  const original = {
    ...{ view: fleet.view, drained, podSelector, concerns: review.concerns, policies, unread },
    belowStandard: podsBelowTheirStandard(source.raw),
  };
  const doubts = [...doubtsAbout(original), ...doubtsAboutBudgets(fleet.view.budgets, run.before.budgets)];
  const failure = failureIn(run.events);
  const nodes = nodesIn(run.events, planned);
  const down = downIn(run.seen, inThePlansWords(fleet.view));
  const comparison = compareWithPlan(
    planned.map(({ node }) => node),
    plan.workloads ?? [],
    {
      order: nodes.map(({ node }) => node),
      finished: nodes.flatMap(({ node, result }) => (result === 'resized' ? node : [])),
      down: down.map(({ workload }) => workload),
    },
  );
  const ifPassed = doubts.length > 0 ? 'inconclusive' : 'passed';
  return {
    outcome: failure === undefined ? ifPassed : 'failed',
    ...unrehearsed,
    ...{ failure, nodes, drains: drainsIn(run.events), down, comparison, doubts },
    placement: run.after ? placementOf(run.before, run.after) : [],
    limits: [...limitsOf(original), ...leftOut(review, settings)],
  };
}

async function readOriginal(session: Session, request: Request): Promise<{ review: ResizeReview; source: CopySource }> {
  const { settings, emit } = session;
  const kubectl = new Kubectl({ ...settings.kubernetes, onCommand: (argv) => emit({ type: 'command', argv }) });
  try {
    requireCopiable(await session.ask('count nodes and pods', () => readClusterSize(kubectl)));
    emit({ type: 'notice', message: 'Reading your cluster and planning the run. Nothing is changed there.' });
    // A review writes no file. With `write` it also plans what follows from the edit, as the real run would.
    const withoutChecks: Session = { ...session, settings: { ...settings, checks: [] } };
    const review = await reviewResizes(withoutChecks, { ...request, write: true });
    return { review, source: await session.ask('copy the cluster', () => readCopySource(kubectl)) };
  } finally {
    await kubectl.close();
  }
}

function requireAtRest({ fleet }: ResizeReview): void {
  const out = fleet.nodes.filter(
    ({ marker, server, node }) => marker !== undefined || server.status !== 'running' || !node,
  );
  if (out.length > 0) {
    throw new Failure(
      `A rehearsal starts from a cluster that is in service, and these nodes are off or in the middle of a run: ${listed(out.map(({ name }) => name))}. ` +
        'Nothing was changed. "k3s-rescale status" says how to bring them back.',
    );
  }
}

/** Only the settings that decide which pods are evicted, and when. A drain gets the shorter of the two limits. */
function flagsFor({ settings: { drain, timeouts }, accepted }: Session, request: Request, ofLab: Settings): string[] {
  return [
    `--accept=${[...accepted, ...JUDGED_ALREADY].join()}`,
    `--max-unavailable=${request.maxUnavailable ?? 1}`,
    `--drain-timeout=${Math.min(timeouts.drain, ofLab.timeouts.drain)}ms`,
    ...(drain.podSelector === undefined ? [] : [`--pod-selector=${drain.podSelector}`]),
    ...(drain.surgePods ? ['--surge-pods'] : []),
  ];
}

function progressOf(event: CopyEvent): string[] {
  if (event.type === 'node-started') return [`In the copy: resizing ${event.node} (${event.position} of ${event.of}).`];
  return event.type === 'step-failed' ? [`In the copy: the step "${event.step}" failed.`] : [];
}

/** The copy's pods and budgets. Its workloads have the names and owners of the original's. */
async function viewOf(lab: TemporaryLab, original: ClusterView): Promise<ClusterView> {
  const list = async <Item>(path: string, schema: z.ZodType<Item>): Promise<Item[]> =>
    itemsOf(schema).parse(JSON.parse(await lab.outputOf('kubectl', ['get', `--raw=${path}`])));
  const [pods, budgets] = await Promise.all([
    list('/api/v1/pods', podSchema),
    list('/apis/policy/v1/poddisruptionbudgets', budgetSchema),
  ]);
  return { ...original, pods, budgets };
}

/**
 * The workloads that went down. They come from the lab's ledger, which sees every change, and not from the run's
 * report.
 */
function downIn(seen: readonly LedgerEvent[], rename: (controller: string) => string): Rehearsal['down'] {
  const isBack = new Map<string, boolean>();
  for (const event of seen) {
    if (event.type === 'workload-down') isBack.set(event.workload, false);
    if (event.type === 'workload-up' && isBack.has(event.workload)) isBack.set(event.workload, true);
  }
  return [...isBack]
    .map(([controller, back]) => ({ workload: rename(controller), back }))
    .sort((a, b) => a.workload.localeCompare(b.workload));
}

function conditionsOf({ concerns }: ResizeReview, { write }: Request): string[] {
  const has = (rule: string): boolean => concerns.some((concern) => concern.rule === rule);
  return [
    !write && has('edits-files') && '--write, to edit your Terraform files',
    has('outside-window') && 'the maintenance window to be open',
    has('read-only-token') && 'a Hetzner token that can write',
    has('out-of-stock') && 'the new type to be in stock',
  ].filter((condition) => condition !== false);
}

function leftOut({ jobs, followUp }: ResizeReview, { checks, hooks }: Settings): string[] {
  const repaired = jobs.filter(({ outage }) => outage !== 'power-cycle').map(({ target }) => target.name);
  return [
    checks.length + hooks.beforeDrain.length + hooks.afterUncordon.length > 0 && 'Your checks and hooks were not run.',
    repaired.length > 0 && `The repairs that apply would also make were left out: ${listed(repaired)}.`,
    followUp !== undefined && `The restart of k3s with new settings was left out: ${listed(followUp.names)}.`,
  ].filter((limit) => limit !== false);
}
