import { type Drained, leftEmpty } from '../../model/impact/left-empty.js';
import { Witness } from '../../model/impact/witness.js';
import type { Baseline } from '../../model/kube/baseline.js';
import { stopsApi } from '../../model/kube/etcd.js';
import { healthProblems } from '../../model/rules/health.js';
import { beforeDrainOf } from '../../model/rules/other-pods.js';
import { extendBaseline, healthBaseline, withoutPods } from '../../model/rules/take-baseline.js';
import { type Soak, soakOn } from '../../model/stored/journal.js';
import type { Fleet } from '../fleet/fleet.js';
import type { NodeResult } from './events.js';
import { holdOffMaintenance } from './exclusive.js';
import { NodeHandle } from './node.js';
import {
  beginsOutage,
  type Finished,
  handsBack,
  type Job,
  type Procedure,
  type Review,
  type Run,
  type Work,
} from './procedure.js';
import { bringIn, runWave, type Turn } from './wave.js';
import { testify, witnessed } from './witnessing.js';

/** Decides when each job may start. */
export interface Pace {
  /** Returns when these jobs may start. If they may not, it ends the run, saying what is left. */
  clearNext(next: readonly Job[], later: readonly Job[]): Promise<void>;
  finished(work: Work): void;
}

/** The cluster's health before the first cordon, even if an earlier run set that cordon. */
export function firstBaseline({ nodes, journal, view }: Fleet): Baseline {
  const markers = nodes.flatMap(({ marker }) => marker ?? []);
  const [resumed] = markers.toSorted((a, b) => a.since.localeCompare(b.since));
  // A node may have served for days beside its successor, and what has been deployed since must survive its drain too.
  if (resumed?.removal && !resumed.cordonIsOurs && !resumed.shutdownAsked)
    return extendBaseline(resumed.baseline, view);
  return resumed?.baseline ?? (journal.soak ? extendBaseline(journal.soak.baseline, view) : healthBaseline(view));
}

/** The one loop over nodes. Any failure ends it, with an error that says what state the nodes are left in. */
export class Roll {
  readonly finished: Finished[] = [];
  /** Of the jobs and of the servers that were added, in order. */
  readonly results: NodeResult[] = [];
  /** The baseline that the last job had to meet. */
  baseline: Baseline;
  /** What to say of the nodes that were drained and have got no pod back. */
  emptiness: string | undefined;
  private readonly drained: Drained[] = [];

  constructor(
    private readonly run: Run,
    start: Fleet,
    private readonly pace: Pace,
  ) {
    this.baseline = firstBaseline(start);
  }

  async through(procedure: Procedure, { fleet, jobs, arrival, later }: Review): Promise<void> {
    const { run, pace, finished, results } = this;
    const total = results.length + Number(arrival !== undefined) + jobs.length + (later?.turns ?? 0);
    if (arrival) {
      run.session.emit({ type: 'node-started', node: arrival.name, position: results.length + 1, of: total });
      await bringIn(run, arrival);
      results.push(arrival.result());
      run.session.emit({ type: 'node-finished', result: arrival.result() });
    }
    for (let left = jobs; left.length > 0;) {
      const done = finished.map(({ job }) => job);
      const rest = (wave: readonly Job[]): Job[] => [
        ...left.filter((job) => !wave.includes(job)),
        ...(later?.jobs ?? []),
      ];
      let wave = (await procedure.nextWave?.(run, left, done)) ?? left.slice(0, 1);
      await pace.clearNext(wave, rest(wave));
      // Pods may have moved during a soak or a question, so the wave is chosen again, but only from the nodes that were
      // cleared to start.
      const { soak, interactive } = run.session.settings;
      if (wave.length > 1 && (soak > 0 || interactive)) wave = (await procedure.nextWave?.(run, wave, done)) ?? wave;
      for (const job of wave) await procedure.beforeTurn?.(run, job);
      await this.prepareFor(wave, fleet);
      await this.take(procedure, fleet, wave, rest(wave), total);
      left = left.filter((job) => !wave.includes(job));
    }
  }

  private async prepareFor(wave: readonly Job[], fleet: Fleet): Promise<void> {
    const { run } = this;
    const previous = this.finished.at(-1);
    if (previous && wave.some(beginsOutage)) await holdOffMaintenance(run);
    if (previous && wave.some(({ outage }) => outage !== 'none'))
      this.baseline = await nextBaseline(run, previous.job, this.baseline);
    for (const { outage, target, removal } of wave) {
      if (outage === 'power-cycle') this.baseline = beforeDrainOf(this.baseline, target.nodeName);
      if (removal && !target.marker?.cordonIsOurs)
        this.baseline = withoutPods(this.baseline, fleet.view, removal.stranded);
    }
  }

  private async take(
    procedure: Procedure,
    fleet: Fleet,
    jobs: readonly Job[],
    later: readonly Job[],
    total: number,
  ): Promise<void> {
    const { session, guard } = this.run;
    const wave: Work[] = [];
    const begun = jobs.map((job, index) => {
      // A server that is off and has a resize pending gets two jobs, and the second goes by what the first has seen.
      const earlier = job.removal
        ? undefined
        : this.finished.findLast(({ node }) => node.serverId === job.target.server.id)?.node;
      const witness = new Witness(job.target.nodeName);
      const run = { ...this.run, session: witnessed(session, job.target.nodeName, witness) };
      const node = new NodeHandle(run.session, fleet, earlier?.seen ?? job.target, earlier?.guest);
      const work = { ...workFor(run, procedure, job, node, this.baseline, later), wave };
      wave.push(work);
      const { name, before, marker } = node;
      const cordonedSince = marker?.cordonIsOurs ? marker.since : undefined;
      const position = this.results.length + index + 1;
      session.emit({ type: 'node-started', node: name, position, of: total, before, cordonedSince });
      return { work, witness, marker };
    });
    const turns: Turn[] = [];
    for (const { work, witness, marker } of begun) {
      turns.push({
        work,
        phases: await procedure.phases(work, work.job),
        onFailure: () => testify(work, witness, false),
        onDone: (ends) => this.finish(procedure, work, witness, ends, marker),
      });
    }
    guard.wave = new Set(wave.map(({ node }) => node.serverId));
    await runWave(turns).finally(() => (guard.wave = new Set()));
  }

  private async finish(
    procedure: Procedure,
    work: Work,
    witness: Witness,
    ends: ReadonlyMap<string, number>,
    marker: NodeHandle['marker'],
  ): Promise<void> {
    const { job, node } = work;
    const isBack = procedure.leaves !== 'handed-over';
    await testify(work, witness, isBack);
    const wasDrained = job.outage === 'power-cycle' || (job.outage === 'return' && marker);
    if (isBack && witness.lastView && wasDrained && !job.removal) {
      this.drained.push({
        nodeName: node.nodeName,
        lostPods: witness.observations().some(({ evicted }) => evicted > 0),
      });
      this.emptiness = leftEmpty(witness.lastView, this.drained);
    }
    const wasForResize = handsBack(procedure) && marker && !marker.removal && marker.to.type !== marker.before.type;
    const result = {
      ...resultOf(work, ends),
      ...(wasForResize && { handedOverFor: marker.to.type }),
      ...procedure.resultOf?.(work, job),
    };
    const done = { job, node, result };
    const event = procedure.announce ? procedure.announce(done) : { type: 'node-finished' as const, result };
    if (event) this.run.session.emit(event);
    if (node.isControlPlane && (node.server.status === 'running' || job.removal)) await this.run.route.goBack();
    this.pace.finished(work);
    this.finished.push(done);
    this.results.push(result);
  }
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
  const wave: Work[] = [];
  const work = { ...run, command, job, node, baseline, wave, later, soak };
  wave.push(work);
  return work;
}

/** What has been created since is watched from now on. A baseline that was taken with a node out is replaced, if it is still met. */
async function nextBaseline({ session }: Run, previous: Job, baseline: Baseline): Promise<Baseline> {
  const view = await session.ask('read the cluster', () => session.kubernetes.view());
  const wasOut = previous.outage === 'return' || previous.target.marker !== undefined;
  return wasOut && healthProblems(view, baseline).length === 0 ? healthBaseline(view) : extendBaseline(baseline, view);
}

function resultOf({ job, node, guard }: Work, ends: ReadonlyMap<string, number>): NodeResult {
  const between = (start?: number, end?: number): number | undefined =>
    start === undefined || end === undefined ? undefined : Math.round(end - start);
  const shutdown = guard.sent.find(({ act, subject }) => act === 'shut down' && subject === node)?.at;
  const stoppedApi = !job.removal && stopsApi(node.fleet.view, node.nodeName);
  return {
    node: node.name,
    before: node.before,
    after: node.sizes,
    keepDisk: job.goal?.keepDisk ?? false,
    outOfServiceMs: node.target.marker ? undefined : between(ends.get('cordon'), ends.get('uncordon')),
    apiDowntimeMs: stoppedApi ? between(shutdown, ends.get('control plane')) : 0,
  };
}
