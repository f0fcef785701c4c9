import { evictablePods } from '../../model/kube/eviction.js';
import { isReady, type KubeNode, nameOf, type Pod, type StatsSummary } from '../../model/kube/objects.js';
import { isSteeredFrom } from '../../model/kube/precautions.js';
import { counted } from '../../model/util/text.js';
import { steerFrom } from '../engine/precautions.js';
import type { Work } from '../engine/procedure.js';
import { done, missing, type Step } from '../engine/runner.js';
import { attempt } from '../fleet/reader.js';

const HAVENS_ASKED = 6;
const FULLEST = 0.85;

/** Pods that land on a node which awaits its turn are evicted twice. A cluster that refuses the taint is resized without. */
export function steerPods(work: Work): Step {
  const { session, node, later } = work;
  const awaiting = new Set(later.flatMap(({ outage, target }) => (outage === 'power-cycle' ? target.nodeName : [])));
  awaiting.delete(node.nodeName);
  let isSafe: boolean | undefined;
  let wrong: KubeNode[] = [];
  return {
    name: 'steer pods',
    limit: 'answer',
    optional: true,
    repeatAfterMs: 0,
    when: () => awaiting.size > 0 || node.fleet.view.nodes.some(isSteeredFrom),
    async check() {
      const nodes = await session.kubernetes.nodes();
      const steers = (isSafe ??= awaiting.size === 0 || (await othersHaveMemory(work, nodes, awaiting)));
      wrong = nodes.filter((each) => isSteeredFrom(each) !== (steers && awaiting.has(nameOf(each))));
      if (wrong.length > 0) return missing(`the taints of ${counted(wrong.length, 'node')} are to change`);
      if (!steers) return done('not now, because the other nodes could not hold them all in memory');
      return done(awaiting.size > 0 ? `away from ${counted(awaiting.size, 'node')} still to be resized` : undefined);
    },
    async act() {
      await steerFrom(session, wrong.filter(isSteeredFrom), false);
      await steerFrom(
        session,
        wrong.filter((each) => !isSteeredFrom(each)),
        true,
      );
    },
  };
}

/** The scheduler goes by requests alone, so steering could pile a node's pods onto one that has no memory for them. */
async function othersHaveMemory(
  { session: { kubernetes, settings }, node }: Work,
  nodes: readonly KubeNode[],
  awaiting: ReadonlySet<string>,
): Promise<boolean> {
  const havens = nodes.filter((each) => takesPods(each) && !awaiting.has(nameOf(each))).map(nameOf);
  if (havens.length === 0 || node.server.status !== 'running') return true;
  const { value: summaries } = await attempt(() =>
    Promise.all([node.nodeName, ...havens.slice(0, HAVENS_ASKED)].map((name) => kubernetes.statsSummary(name))),
  );
  const [own, ...others] = summaries ?? [];
  return own !== undefined && canShare(own, evictablePods(node.fleet.view, node.nodeName, settings.drain), others);
}

function takesPods(node: KubeNode): boolean {
  return (
    isReady(node) && !node.spec.unschedulable && node.spec.taints.every(({ effect }) => effect === 'PreferNoSchedule')
  );
}

function canShare(own: StatsSummary, evicted: readonly Pod[], havens: readonly StatsSummary[]): boolean {
  const names = new Set(evicted.map(nameOf));
  const moving = own.pods
    .filter(({ podRef }) => names.has(`${podRef.namespace}/${podRef.name}`))
    .reduce((total, { memory }) => total + (memory?.workingSetBytes ?? 0), 0);
  return havens.every(({ node: { memory } }) => {
    const { workingSetBytes = 0, availableBytes = 0 } = memory ?? {};
    return workingSetBytes + moving / havens.length <= FULLEST * (workingSetBytes + availableBytes);
  });
}
