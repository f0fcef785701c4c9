import { readAttachments, readClusterView, readSwitchovers } from '../../../../clients/kubernetes/cluster-view.js';
import { HetznerRefusal } from '../../../../clients/hetzner/transport.js';
import { Failure } from '../../../../model/util/errors.js';
import { isBusy } from '../../../../model/hetzner/objects.js';
import { attachmentsToWaitFor } from '../../../../model/kube/attachments.js';
import { pendingSwitchovers } from '../../../../model/rules/switchovers.js';
import { evictablePods } from '../../../../model/kube/eviction.js';
import { nameOf } from '../../../../model/kube/objects.js';
import { nodeNamed } from '../../../../model/kube/view.js';
import { markAndCordon, sizesOf } from '../../../marking.js';
import { whileBusy } from '../../../power.js';
import { done, missing, type Step, waitingOn } from '../../../engine/runner.js';
import { operator } from '../../../engine/session.js';
import { diskAfter } from '../jobs.js';
import type { Turn } from '../turn.js';
import { attachedTo } from './attachments.js';
import { othersUp, refusalsIn } from './get-ready.js';

export const cordon: Step<Turn> = markAndCordon(async (turn) => {
  const { run, job, server, node } = turn;
  await run.lock.assertHeld();
  turn.times.cordoned = performance.now();
  return {
    version: 1,
    command: run.command,
    by: operator(),
    since: new Date().toISOString(),
    serverId: server.id,
    shutdownAsked: false,
    // The Node's boot id is fresh; the guest was measured when the run began.
    before: { ...sizesOf(server, node, turn.guest?.facts), bootId: node.status.nodeInfo.bootID },
    to: { type: job.to, diskGb: diskAfter(job) },
    baseline: run.baseline,
  };
});

/** The cordon itself moves a CloudNativePG primary. A drain begun sooner would only be told to try again later. */
export const switchover: Step<Turn> = {
  name: 'database switchover',
  limit: 'drain',
  when: ({ view, nodeName }) => pendingSwitchovers(view, nodeName).length > 0,
  check: async ({ kubectl, view, nodeName }) =>
    waitingOn(pendingSwitchovers(await readSwitchovers(kubectl, view), nodeName)),
};

export const volumesDetached: Step<Turn> = {
  name: 'volumes detached',
  limit: 'detach',
  async check({ kubectl, nodeName, scope }) {
    if ((await readAttachments(kubectl)).every(({ spec }) => spec.nodeName !== nodeName)) return done();
    return waitingOn(attachmentsToWaitFor(await readClusterView(kubectl), nodeName, scope));
  },
};

/** Minutes may have passed since the preflight, and after this step there is no cheap way back. */
export const lastLook: Step<Turn> = {
  name: 'last look',
  limit: 'answer',
  async check(turn) {
    const { run, nodeName, scope } = turn;
    [turn.view] = await Promise.all([readClusterView(turn.kubectl), run.lock.assertHeld()]);
    turn.node = nodeNamed(turn.view, nodeName) ?? (await turn.readNode());
    const { marker, node, view, job } = turn;
    if (!marker || !node.spec.unschedulable) throw new Failure(`Somebody has uncordoned or unmarked ${turn.name}.`);
    const problems = [
      ...evictablePods(view, nodeName, scope).map((pod) => `${nameOf(pod)} is on the node`),
      ...attachmentsToWaitFor(view, nodeName, scope),
      ...refusalsIn(turn, await othersUp(turn)),
    ];
    if (problems.length > 0) return waitingOn(problems);
    const to = { type: job.to, diskGb: diskAfter(job) };
    turn.session.signal.throwIfAborted();
    await turn.writeMarker({ ...marker, command: run.command, to, attached: attachedTo(turn), shutdownAsked: true });
    // The steps after the power-on go by this marker, and the API may be down by then.
    await turn.readNode();
    return done('the lock and cordon are in place, and the node is empty');
  },
};

/** The provider cuts the power of a server that is not `off`, so we get there first, gracefully. */
export const shutDown: Step<Turn> = {
  name: 'shut down',
  limit: 'shutdown',
  async check(turn) {
    const server = await turn.readServer();
    if (isBusy(server) || server.status !== 'off') return whileBusy(server) ?? missing('the guest has not powered off');
    turn.times.off = performance.now();
    return done('off');
  },
  async act(turn) {
    const firstTry = turn.times.shutdown === undefined;
    turn.times.shutdown ??= performance.now();
    turn.guest?.host.disconnect();
    try {
      await turn.hetzner.power(turn.serverId, 'shutdown');
    } catch (error) {
      if (firstTry && error instanceof HetznerRefusal) turn.times.shutdown = undefined;
      throw error;
    }
  },
  async lastResort({ session, hetzner, serverId, name }) {
    if (!session.accepted.includes('hard-poweroff') || session.signal.aborted) return false;
    session.emit({ type: 'notice', message: `${name} ignores the shutdown; cutting its power, as accepted.` });
    await hetzner.power(serverId, 'poweroff');
    return true;
  },
};
