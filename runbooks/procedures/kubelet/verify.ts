import { formatDuration } from '../../../model/util/duration.js';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import { isReady, nameOf } from '../../../model/kube/objects.js';
import { compare, type Comparison } from '../../../model/kubelet/comparison.js';
import { newSymptoms, type Symptom, symptomsIn } from '../../../model/kubelet/symptoms.js';
import { mapInParallel } from '../../../model/util/parallel.js';
import { createSession, type Session } from '../../engine/session.js';
import { hostOf } from '../../fleet/guests.js';
import { readFleet, readFleetWithoutPlan } from '../../fleet/read.js';
import { type Selection, selectNodes } from '../../fleet/select.js';
import { intentsOf } from './intent.js';
import { readRollout, type Rollout } from './rollout.js';
import { type Target, targetOf } from './verify-target.js';

interface Gap {
  readonly since: string;
  readonly ms: number;
  readonly reason: string;
}

/** The result of one check. */
export interface Findings {
  readonly nodes: readonly ({ readonly node: string } & Comparison)[];
  /** Symptoms since the rollout, or all symptoms if no rollout is recorded. */
  readonly regressions: readonly Symptom[];
  /** Those that were there before it. */
  readonly known: readonly Symptom[];
  /** Why the API, or a kubelet behind it, could not be asked or is not Ready. */
  readonly silences: readonly string[];
}

export interface Verification extends Findings {
  readonly passed: boolean;
  readonly rollout: Pick<Rollout, 'since' | 'by'> | null;
  readonly watchedMs: number;
  /** The watch was stopped before its end. */
  readonly interrupted: boolean;
  readonly gaps: readonly Gap[];
  /** Nodes whose files were not read. Only the keys that the settings name are checked on them. */
  readonly unread: readonly { readonly node: string; readonly reason: string }[];
}

interface Watch {
  /** 0 for a single check. */
  readonly lengthMs: number;
  readonly intervalMs: number;
}

const AT_ONCE = 8;

/** `kubelet verify`. It changes nothing. It reads the nodes' files once if SSH reaches them, and goes on if not. */
export async function verifyKubelets(whole: Session, selection: Selection, watch: Watch): Promise<Verification> {
  const session = createSession(whole, { ...whole, guests: undefined });
  const fleet = await (session.project.clusterFile ? readFleetWithoutPlan : readFleet)(session);
  const intentOf = intentsOf(session, fleet);
  const targets = await mapInParallel(selectNodes(fleet, selection), AT_ONCE, (node) =>
    targetOf(node, intentOf(node), hostOf(whole, node.server)),
  );
  const unread = targets.flatMap(({ name, unread: reason }) => (reason === undefined ? [] : [{ node: name, reason }]));
  const rollout = await session.ask('read the rollout', () => readRollout(session.kubernetes));
  const before = new Set(rollout?.before);
  const watched = await keepLooking(session, () => look(session, targets, before), watch);
  return { ...watched, unread, rollout: rollout ? { since: rollout.since, by: rollout.by } : null };
}

/**
 * Ends at the first failure. A gap in the answers is a failure only if it lasts past the watch by more than the answer
 * timeout.
 */
export async function keepLooking(
  { settings: { timeouts }, signal, emit, clock }: Pick<Session, 'settings' | 'signal' | 'emit' | 'clock'>,
  lookOnce: () => Promise<Findings>,
  { lengthMs, intervalMs }: Watch,
): Promise<Omit<Verification, 'rollout' | 'unread'>> {
  // The wall clock, because time for which this machine slept is a gap too.
  const started = clock.date();
  const gaps: Gap[] = [];
  let gap: { from: number; reason: string } | undefined;
  const closeGap = (): void => {
    if (gap) gaps.push({ since: new Date(gap.from).toISOString(), ms: clock.date() - gap.from, reason: gap.reason });
    gap = undefined;
  };
  for (let isFirst = true; ; isFirst = false) {
    const lookedAt = clock.date();
    // An API server that is starting may refuse what it allowed before, and a credential may be mid-renewal.
    const findings = await lookOnce().catch((error: unknown): Findings => {
      if (isFirst || !(error instanceof Failure)) throw error;
      return { nodes: [], regressions: [], known: [], silences: [error.message] };
    });
    const [silence] = findings.silences;
    if (silence !== undefined && !gap) {
      gap = { from: lookedAt, reason: silence };
      emit({ type: 'notice', message: `Could not check, and will try again: ${silence}` });
    } else if (silence === undefined && gap) {
      emit({ type: 'notice', message: `Answering again, after a gap of ${formatDuration(clock.date() - gap.from)}.` });
      closeGap();
    }
    const isBad = findings.regressions.length > 0 || findings.nodes.some(({ differences }) => differences.length > 0);
    const watchedMs = clock.date() - started;
    const leftMs = lengthMs + (gap ? timeouts.answer : 0) - watchedMs;
    if (isBad || leftMs <= 0 || signal.aborted) {
      const interrupted = !isBad && leftMs > 0;
      closeGap();
      return { ...findings, passed: !isBad && !interrupted && silence === undefined, watchedMs, interrupted, gaps };
    }
    const pauseMs = Math.min(gap ? timeouts.poll : intervalMs, leftMs);
    const pausedAt = clock.date();
    await clock.sleep(pauseMs, signal).catch(() => undefined);
    if (clock.date() - pausedAt > pauseMs + timeouts.answer)
      gap ??= { from: pausedAt, reason: 'this machine was asleep' };
  }
}

async function look(
  { kubernetes }: Session,
  targets: readonly Target[],
  before: ReadonlySet<string>,
): Promise<Findings> {
  const silences: string[] = [];
  const unlessSilent = <T>(question: Promise<T>, about: string): Promise<T | undefined> =>
    question.catch((error: unknown) => {
      if (!(error instanceof Unreachable)) throw error;
      silences.push(`${about}: ${error.message}`);
      return undefined;
    });
  const sightings = await unlessSilent(kubernetes.sightings(), 'the API');
  if (!sightings) return { nodes: [], regressions: [], known: [], silences };

  const nodeByName = new Map(sightings.nodes.map((node) => [nameOf(node), node]));
  const symptoms = symptomsIn(sightings);
  const compared = await mapInParallel(targets, AT_ONCE, async ({ name, nodeName, expected, undone }) => {
    const node = nodeByName.get(nodeName);
    if (!node || !isReady(node)) silences.push(`Node ${nodeName} is ${node ? 'not Ready' : 'gone'}`);
    if (!node) return [];
    const configz = await unlessSilent(kubernetes.configz(nodeName), `the kubelet of ${name}`);
    if (!configz) return [];
    const comparison = compare(expected, node, configz);
    return [{ node: name, ...comparison, differences: [...comparison.differences, ...undone] }];
  });
  return {
    nodes: compared.flat(),
    regressions: newSymptoms(symptoms, before),
    known: symptoms.filter(({ id }) => before.has(id)),
    silences,
  };
}
