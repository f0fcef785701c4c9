import { evictablePods } from '../../model/kube/eviction.js';
import { type KubeNode, nameOf } from '../../model/kube/objects.js';
import { isSteeredFrom } from '../../model/kube/precautions.js';
import { haveMemoryFor } from '../../model/rules/memory.js';
import { havensFor } from '../../model/scheduling/havens.js';
import { counted } from '../../model/util/text.js';
import { steerFrom } from '../engine/precautions.js';
import type { Work } from '../engine/procedure.js';
import { done, missing, type Step } from '../engine/runner.js';
import { attempt } from '../fleet/reader.js';

const HAVENS_ASKED = 6;

/**
 * Pods that land on a node which is still to be resized get evicted twice. If the cluster refuses the taint, the run
 * continues without it.
 */
export function steerPods(work: Work): Step {
  const { session, node, later } = work;
  const awaiting = new Set(later.flatMap(({ outage, target }) => (outage === 'power-cycle' ? target.nodeName : [])));
  awaiting.delete(node.nodeName);
  let decision: { readonly whyNot: string | undefined } | undefined;
  let wrong: KubeNode[] = [];
  return {
    name: 'steer pods',
    limit: 'answer',
    optional: true,
    repeatAfterMs: 0,
    when: () => awaiting.size > 0 || node.fleet.view.nodes.some(isSteeredFrom),
    async check() {
      const nodes = await session.kubernetes.nodes();
      const { whyNot } = (decision ??= { whyNot: await reasonNotToSteer(work, nodes, awaiting) });
      wrong = nodes.filter((each) => isSteeredFrom(each) !== (!whyNot && awaiting.has(nameOf(each))));
      if (wrong.length > 0) return missing(`the taints of ${counted(wrong.length, 'node')} are to change`);
      return done(
        whyNot
          ? `not now, because ${whyNot}`
          : `away from ${counted(awaiting.size, 'node')} still to be ${work.job.removal ? 'drained' : 'resized'}`,
      );
    },
    async act() {
      const unmarked = wrong.filter((each) => !isSteeredFrom(each));
      await steerFrom(session, wrong.filter(isSteeredFrom), false);
      await steerFrom(session, unmarked, true);
    },
  };
}

/** The scheduler goes by requests alone, so steering could pile a node's pods onto one that has no memory for them. */
async function reasonNotToSteer(
  { session: { kubernetes, settings }, node }: Work,
  nodes: readonly KubeNode[],
  awaiting: ReadonlySet<string>,
): Promise<string | undefined> {
  if (awaiting.size === 0) return 'this is the last node';
  const drained = nodes.find((each) => nameOf(each) === node.nodeName);
  const havens = drained ? havensFor(drained, nodes, awaiting).map(nameOf) : [];
  if (havens.length === 0) return 'all other nodes of its kind are still to be done too';
  if (node.server.status !== 'running') return undefined;
  const { value: [own, ...others] = [] } = await attempt(() =>
    Promise.all([node.nodeName, ...havens.slice(0, HAVENS_ASKED)].map((name) => kubernetes.statsSummary(name))),
  );
  if (!own) return 'a kubelet did not say how much memory is in use';
  const evicted = evictablePods(node.fleet.view, node.nodeName, settings.drain);
  return haveMemoryFor(others, evicted, own) ? undefined : 'the other nodes could not hold them all in memory';
}
