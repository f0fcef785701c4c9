import { type Drained, leftEmpty } from '../../model/impact/left-empty.js';
import { Witness } from '../../model/impact/witness.js';
import type { Baseline } from '../../model/kube/baseline.js';
import { stopsApi } from '../../model/kube/etcd.js';
import { healthProblems } from '../../model/rules/health.js';
import { beforeDrainOf } from '../../model/rules/other-pods.js';
import { extendBaseline, healthBaseline } from '../../model/rules/take-baseline.js';
import { type Soak, soakOn } from '../../model/stored/journal.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Emit, NodeResult } from './events.js';
import { holdOffMaintenance } from './exclusive.js';
import { NodeHandle } from './node.js';
import {
  beginsOutage,
  type Finished,
  handsBack,
  type Job,
  type Phase,
  type Procedure,
  type Review,
  type Run,
  type Work,
} from './procedure.js';
import { runSteps } from './runner.js';
import { stoppable, unstoppable } from './session.js';
import { recover } from './way-back.js';
import { testify, witnessed } from './witnessing.js';

/** Decides when each job may start. */
export interface Pace {
  /** Returns when the next job may start. One that may not ends the run, saying what is left. */
  clearNext(): Promise<void>;
  finished(work: Work): void;
}

export interface Rolled<J extends Job> {
  readonly finished: readonly Finished<J>[];
  /** What the last job was held to. */
  readonly baseline: Baseline;
  /** What to say of the nodes that were drained and have got no pod back. */
  readonly emptiness: string | undefined;
}

/** How healthy the cluster was before the first cordon, be that an earlier run's. */
export function firstBaseline({ nodes, journal, view }: Fleet): Baseline {
  const resumed = nodes.find(({ marker }) => marker)?.marker?.baseline;
  return resumed ?? (journal.soak ? extendBaseline(journal.soak.baseline, view) : healthBaseline(view));
}

/** The one loop over nodes. Any failure ends it, with an error that says what state the node is left in. */
export async function roll<J extends Job>(
  run: Run,
  procedure: Procedure<J>,
  { fleet, jobs }: Review<J>,
  pace: Pace,
): Promise<Rolled<J>> {
  const { session } = run;
  const finished: Finished<J>[] = [];
  const drained: Drained[] = [];
  let emptiness: string | undefined;
  let baseline = firstBaseline(fleet);
  for (const [index, job] of jobs.entries()) {
    await pace.clearNext();
    await procedure.beforeTurn?.(run, job);
    const previous = finished.at(-1);
    if (previous && beginsOutage(job)) await holdOffMaintenance(run);
    if (previous && job.outage !== 'none') baseline = await nextBaseline(run, previous.job, baseline);
    if (job.outage === 'power-cycle') baseline = beforeDrainOf(baseline, job.target.nodeName);
    // A server that is off and has a resize pending gets two jobs, and the second goes by what the first has seen.
    const earlier = finished.findLast(({ node }) => node.serverId === job.target.server.id)?.node;
    const { nodeName } = job.target;
    const witness = new Witness(nodeName);
    const turn = { ...run, session: witnessed(session, nodeName, witness) };
    const node = new NodeHandle(turn.session, fleet, earlier?.seen ?? job.target, earlier?.guest);
    const work = workFor(turn, procedure, job, node, baseline, jobs.slice(index + 1));

    const { name, before, marker } = node;
    const cordonedSince = marker?.cordonIsOurs ? marker.since : undefined;
    session.emit({ type: 'node-started', node: name, position: index + 1, of: jobs.length, before, cordonedSince });
    const ends = await runPhases(work, await procedure.phases(work, job)).catch(async (error: unknown) => {
      await testify(work, witness, false);
      throw error;
    });
    const isBack = procedure.leaves !== 'handed-over';
    await testify(work, witness, isBack);
    if (isBack && witness.lastView && (job.outage === 'power-cycle' || (job.outage === 'return' && marker))) {
      drained.push({ nodeName, lostPods: witness.observations().some(({ evicted }) => evicted > 0) });
      emptiness = leftEmpty(witness.lastView, drained);
    }
    const wasForResize = handsBack(procedure) && marker && marker.to.type !== marker.before.type;
    const done = {
      job,
      node,
      result: { ...resultOf(work, ends), ...(wasForResize && { handedOverFor: marker.to.type }) },
    };
    const event = procedure.announce
      ? procedure.announce(done)
      : { type: 'node-finished' as const, result: done.result };
    if (event) session.emit(event);
    if (node.isControlPlane && node.server.status === 'running') await run.route.goBack();
    pace.finished(work);
    finished.push(done);
  }
  return { finished, baseline, emptiness };
}

export function workFor(
  run: Run,
  { command }: Pick<Procedure, 'command'>,
  job: Job,
  node: NodeHandle,
  baseline: Baseline,
  later: readonly Job[] = [],
): Work {
  const { clock, settings } = run.session;
  const soaks = settings.soak > 0 && later.some(beginsOutage);
  const soak = (): Soak | undefined => (soaks ? soakOn(node.name, baseline, clock.date() + settings.soak) : undefined);
  return { ...run, command, job, node, baseline, later, soak };
}

/** What has been created since is watched from now on. A baseline that was taken with a node out is replaced, if it is still met. */
async function nextBaseline({ session }: Run, previous: Job, baseline: Baseline): Promise<Baseline> {
  const view = await session.ask('read the cluster', () => session.kubernetes.view());
  const wasOut = previous.outage === 'return' || previous.target.marker !== undefined;
  return wasOut && healthProblems(view, baseline).length === 0 ? healthBaseline(view) : extendBaseline(baseline, view);
}

/** Returns when each step ended, by its name. */
async function runPhases(work: Work, phases: readonly Phase[]): Promise<Map<string, number>> {
  const { session, guard, node } = work;
  const ends = new Map<string, number>();
  const emit: Emit = (event) => {
    if (event.type === 'step-done') ends.set(event.step, session.clock.now());
    session.emit(event);
  };
  for (const phase of phases) {
    const options = {
      ...(phase.stoppable ? stoppable : unstoppable)(session, node.name),
      emit,
      fence: guard.fence(node),
    };
    try {
      // A phase with no steps is a point at which the run may stop.
      options.signal?.throwIfAborted();
      await runSteps(phase.steps, options);
    } catch (error) {
      throw await recover(work, phase, error);
    }
  }
  return ends;
}

function resultOf({ job, node, guard }: Work, ends: ReadonlyMap<string, number>): NodeResult {
  const between = (start?: number, end?: number): number | undefined =>
    start === undefined || end === undefined ? undefined : Math.round(end - start);
  const shutdown = guard.sent.find(({ act, subject }) => act === 'shut down' && subject === node)?.at;
  return {
    node: node.name,
    before: node.before,
    after: node.sizes,
    keepDisk: job.goal?.keepDisk ?? false,
    outOfServiceMs: node.target.marker ? undefined : between(ends.get('cordon'), ends.get('uncordon')),
    apiDowntimeMs: stopsApi(node.fleet.view, node.nodeName) ? between(shutdown, ends.get('control plane')) : 0,
  };
}
