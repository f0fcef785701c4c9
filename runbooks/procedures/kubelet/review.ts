import { createHash } from 'node:crypto';
import { type Concern, withConsent } from '../../../model/consent/concern.js';
import { UsageError } from '../../../model/util/errors.js';
import { groupBy } from '../../../model/util/group.js';
import { pendingSwitchovers } from '../../../model/rules/switchovers.js';
import { keyChanges, type KubeletPlan } from '../../../model/kubelet/outlook.js';
import { mapInParallel } from '../../../model/util/parallel.js';
import { listed } from '../../../model/util/text.js';
import { runChecks } from '../../checks/list.js';
import type { Job } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import type { ManagedNode, PlannedFleet } from '../../fleet/fleet.js';
import { readFleet } from '../../fleet/read.js';
import { type Selection, selectNodes } from '../../fleet/select.js';
import { assess, type Assessment, isResumed, type NodeConcerns } from './assess.js';
import { intentsOf, sectionOf } from './intent.js';
import { pendingConcerns } from './pending.js';

export interface KubeletJob extends Job {
  readonly assessment: Assessment;
}

interface KubeletReview {
  readonly fleet: PlannedFleet;
  /** Those with work to do, in order. */
  readonly jobs: readonly KubeletJob[];
  readonly plan: KubeletPlan;
  /** A digest of the settings, whichever nodes were selected. */
  readonly digest: string;
}

const AT_ONCE = 8;

/** `kubelet check`: what `kubelet apply` would do, and all that it would refuse. It changes nothing. */
export async function reviewKubelets(session: Session, selection: Selection): Promise<KubeletReview> {
  requireSsh(session);
  const fleet = await readFleet(session);
  const intentOf = intentsOf(session, fleet);
  const selected = new Set(selectNodes(fleet, selection));
  const targets = inOrder(fleet).filter((node) => selected.has(node) || isResumed(node));
  const pods = groupBy(fleet.view.pods, (pod) => pod.spec.nodeName);
  const results = await mapInParallel(targets, AT_ONCE, (target) =>
    assess(session, fleet, target, intentOf(target), pods.get(target.nodeName) ?? []),
  );
  const nodes = results.filter((result) => 'work' in result);
  const due = nodes.filter(({ work }) => work !== 'none');
  const jobs = due.map((assessment): KubeletJob => {
    const { target, work } = assessment;
    return { target, assessment, outage: work === 'record' ? 'none' : 'restart', resumes: isResumed(target) };
  });
  const checked = await session.ask('preflight', () =>
    runChecks('plan', { session, request: selection, fleet, outage: jobs }),
  );
  const concerns = [...byNode(results), ...pendingConcerns(fleet, due), ...checked];
  const plan: KubeletPlan = {
    cluster: await session.kubernetes.identity().then(({ context, server }) => ({ context, server })),
    through: targets.some((target) => intentOf(target).module) ? 'kube-hetzner' : 'drop-in',
    nodes: nodes.map(({ target: { name, role }, work, outlook, load }) => {
      const { capacity, allocatable } = outlook;
      return { node: name, role, work, keys: keyChanges(outlook), capacity, allocatable, load };
    }),
    concerns: withConsent(concerns, session.accepted),
  };
  const section = sectionOf(session.project.clusterFile?.config, session.settings);
  const lists = fleet.plan.kubeHetznerCalls.map(({ inputs }) => [...inputs]);
  return {
    fleet,
    jobs,
    plan,
    digest: createHash('sha256')
      .update(JSON.stringify(section ?? lists))
      .digest('hex'),
  };
}

export function requireSsh({ guests }: Session): void {
  if (!guests) throw new UsageError("Kubelet settings live in each node's files, so this needs SSH.");
}

/** An unfinished turn, then workers, then control planes. A database's primary goes late, so that it moves only once. */
function inOrder({ nodes, view }: PlannedFleet): ManagedNode[] {
  const rank = (node: ManagedNode): number =>
    isResumed(node) ? 0 : (node.role === 'worker' ? 1 : 3) + Math.sign(pendingSwitchovers(view, node.nodeName).length);
  const ranks = new Map(nodes.map((node) => [node, rank(node)]));
  return nodes.toSorted((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}

/** What holds for several nodes is said once. */
function byNode(results: readonly NodeConcerns[]): Concern[] {
  const all = results.flatMap(({ target, concerns }) => concerns.map((concern) => ({ name: target.name, concern })));
  return [...groupBy(all, ({ concern }) => `${concern.rule} ${concern.message}`).values()].flatMap((group) => {
    const names = [...new Set(group.map(({ name }) => name))];
    const where = names.length > 1 && names.length === results.length ? `all ${names.length} nodes` : listed(names);
    return group.slice(0, 1).map(({ concern }) => ({ ...concern, message: `On ${where}: ${concern.message}` }));
  });
}
