import { isReady, nameOf } from '../../model/kube/objects.js';
import { isExcluded, isExcludedByUs } from '../../model/kube/precautions.js';
import { loadBalancersOf } from '../../model/kube/services.js';
import { exclude, include } from '../engine/precautions.js';
import type { Work } from '../engine/procedure.js';
import { done, missing, type Step } from '../engine/runner.js';

/**
 * A cordoned node stays a target, and a load balancer notices a dead one only after several health checks. This follows
 * the drain, because with `externalTrafficPolicy: Local` the node may have had the only pod that answers. The cloud
 * controller then gets `timeouts.settle` to act, and the steps in `meanwhile` use that time.
 */
export function leaveLoadBalancers({ session, node }: Work, meanwhile: readonly Step[] = []): Step[] {
  const { clock, settings, signal } = session;
  let excludedAt: number | undefined;
  const leave: Step = {
    name: 'leave load balancers',
    limit: 'answer',
    atOnce: true,
    when() {
      const { view } = node.fleet;
      const hasOtherTarget = view.nodes.some(
        (other) => nameOf(other) !== node.nodeName && isReady(other) && !isExcluded(other),
      );
      // A server that is off is excluded too, because somebody may start it before our shutdown.
      return node.seen.node !== undefined && loadBalancersOf(view).length > 0 && hasOtherTarget;
    },
    async check() {
      const seen = await node.requireNode();
      excludedAt = isExcluded(seen) ? (excludedAt ?? clock.now()) : undefined;
      if (excludedAt === undefined) return missing('the node is a target of the load balancers');
      return done(isExcludedByUs(seen) ? undefined : 'somebody else had excluded it, so it will stay excluded');
    },
    async act() {
      if (node.seen.node) await exclude(session, node.seen.node);
    },
  };
  const wait: Step = {
    ...leave,
    name: 'wait for load balancers',
    async check() {
      const waitedMs = excludedAt === undefined ? 0 : clock.now() - excludedAt;
      await clock.sleep(Math.max(0, settings.timeouts.settle - waitedMs), signal);
      const look = await leave.check();
      return look.state === 'done' ? done() : look;
    },
  };
  return [leave, ...meanwhile, wait];
}

export function rejoinLoadBalancers({ session, node }: Work): Step {
  return {
    name: 'rejoin load balancers',
    limit: 'answer',
    when: () => node.seen.node !== undefined && isExcludedByUs(node.seen.node),
    check: async () =>
      isExcludedByUs(await node.requireNode()) ? missing('k3s-rescale still excludes the node') : done(),
    async act() {
      if (node.seen.node) await include(session, node.seen.node);
    },
  };
}
