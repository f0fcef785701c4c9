import { Failure, messageOf } from '../../../model/util/errors.js';
import { capacityOf, isReady } from '../../../model/kube/objects.js';
import { isMarked } from '../../../model/stored/marker.js';
import { exclusively } from '../../exclusive.js';
import { joinNodes, type ManagedNode } from '../../inventory.js';
import { MarkedNode, uncordon, unmark } from '../../marking.js';
import { done, runSteps, type Step, StepTimeout, waiting } from '../../engine/runner.js';
import { ask, type Session, stoppable } from '../../engine/session.js';
import type { Fleet } from './servers.js';

/**
 * A snapshot from the middle of a run brings back that run's lock, marker, cordon and hold on kured. Taking the lock
 * and letting it go clears the first and the last. Returns the nodes whose marker had to stay, and those that are off:
 * the rewind may have taken their marker away.
 */
export async function clearLeftovers(
  session: Session,
  { state, managed }: Fleet,
  leftOut: readonly string[],
): Promise<string[]> {
  const { kubectl } = session;
  try {
    await ask(session, 'Kubernetes API', () => kubectl.raw('/readyz'), 'boot');
    const { nodes } = joinNodes(state, managed, await ask(session, 'read the nodes', () => kubectl.nodes()));
    if (nodes.length === 0)
      throw new Failure('The kube context is another cluster: none of its nodes is in the Terraform state.');
    return await exclusively(session, 'restore', async () => {
      const stillMarked: string[] = [];
      const isOff = ({ name, server }: ManagedNode): boolean => server.status !== 'running' && !leftOut.includes(name);
      for (const node of nodes.filter((each) => isMarked(each.node) || isOff(each))) {
        if (!(await release(session, node))) stillMarked.push(node.name);
      }
      return stillMarked;
    });
  } catch (error) {
    throw new Failure(
      `etcd has been restored, and k3s is running: do not restore again. But the cluster could not be checked for a lock or marker that came back with the snapshot:\n${messageOf(error)}\n` +
        'Once kubectl reaches the cluster, run `k3s-rescale status`.',
    );
  }
}

async function release(session: Session, managed: ManagedNode): Promise<boolean> {
  if (managed.server.status !== 'running') return false;
  try {
    const marked = new MarkedNode(session.kubectl, managed.node);
    await runSteps([reportsAgain(managed), uncordon, unmark], marked, stoppable(session, managed.name));
    return true;
  } catch (error) {
    if (error instanceof StepTimeout) return false;
    throw error;
  }
}

/** What the Node says is as old as the snapshot, until its kubelet has been heard from. */
function reportsAgain({ nodeName, server }: ManagedNode): Step<MarkedNode> {
  const renewals = new Set<string | null | undefined>();
  return {
    name: 'the Node reports again',
    limit: 'answer',
    async check(marked) {
      renewals.add((await marked.kubectl.nodeLease(nodeName))?.spec.renewTime);
      if (renewals.size < 2) return waiting('its kubelet has not been heard from');
      const node = await marked.readNode();
      const { cores } = capacityOf(node);
      if (cores !== server.server_type.cores)
        return waiting(`the Node has ${cores} cores, the server ${server.server_type.cores}`);
      return isReady(node) ? done() : waiting('the Node is not Ready');
    },
  };
}
