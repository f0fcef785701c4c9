// Until its server is deleted, a failure leaves the old node able to serve.
import { isBusy } from '../../../model/hetzner/objects.js';
import { type HandMade, lackedBy } from '../../../model/kube/hand-made.js';
import { bootId } from '../../../model/kube/objects.js';
import { finishingCommand, type Marker } from '../../../model/stored/marker.js';
import { Stopped } from '../../../model/util/errors.js';
import { isRecorded, removeMarker, unlessChanged, writeMarker } from '../../engine/journal.js';
import { keptOn, powerOn } from '../../engine/power.js';
import type { Standing, WayBack, Work } from '../../engine/procedure.js';
import { askUntilAnswered, done, missing, once, runSteps, type Step } from '../../engine/runner.js';
import { unstoppable } from '../../engine/session.js';
import { mayStillGoOff, RERUN } from '../../engine/way-back.js';
import { attempt } from '../../fleet/reader.js';
import { giveBack, returnToService } from '../../steps/give-back.js';
import { unmark } from '../../steps/marking.js';
import type { Creation } from './creation.js';
import type { Deletion } from './deletion.js';
import { WrongImages } from './images.js';
import type { Joining } from './joining.js';
import { hasLeftEtcd, k3sRetired } from './membership.js';
import { hasFailingPods, sideline } from './sideline.js';
import { evictionWithdrawn } from './storage.js';

interface Parts {
  readonly creation: Creation | undefined;
  readonly joining: Joining | undefined;
  readonly deletion: Deletion;
}

export async function afterFailure(
  work: Work,
  error: unknown,
  { creation, joining, deletion }: Parts,
): Promise<WayBack> {
  const { session, guard, node } = work;
  const { name, target } = node;
  const server = await node.readServer().catch(() => undefined);
  const isRequested = guard.lastSent(node, 'remove the member') !== undefined;
  if (!isRequested) {
    await askUntilAnswered('look at the node', 'answer', () => node.readNode(), unstoppable(session, name)).catch(
      async (cause: unknown) => {
        // Of two members etcd needs both, so the API may be down because this k3s has stopped and may not start again.
        if (!hasLeftEtcd(node.seen))
          await runSteps([{ ...k3sRetired(work, false), optional: true }], unstoppable(session, name));
        throw cause;
      },
    );
  }
  const mayGoOff = guard.lastSent(node, 'shut down') !== undefined || target.marker?.shutdownAsked === true;
  // Somebody may have removed the records of a node that this run has taken out.
  if (!node.marker && !node.entry && !isRequested && !mayGoOff)
    return { steps: [], describe: () => `${name} was not touched.`, advice: RERUN };
  // It was out of service before, and nothing says that it could serve.
  const wasDown =
    node.marker?.removal?.wasOff === true ||
    (!target.marker?.shutdownAsked && (target.server.status === 'off' || !target.node));
  if (isRequested || (hasLeftEtcd(node.seen) && !wasDown)) return pastReturn(work);
  if (wasDown) return leaveAsItIs(work, creation, deletion);
  const isRunning = server?.status === 'running' && !isBusy(server);
  if (mayGoOff && isRunning && node.oldBootId === undefined) return mayStillGoOff(work);

  const successor = joining?.handle;
  const isToBlame =
    successor &&
    !(error instanceof Stopped) &&
    (error instanceof WrongImages || (await attempt(() => hasFailingPods(work, successor))).value);
  // Without the marker, a later run would know nothing of the new server, and would create another.
  const staysMarked = (): boolean =>
    creation !== undefined && (creation.server !== undefined || (!creation.isUndone && target.marker !== undefined));
  const steps = [
    deletion.undo(),
    ...backInService(work, isRunning && !mayGoOff, isToBlame ? sideline(work, successor) : []),
    ...(creation?.wayBack() ?? []),
    { ...unmark({ ...work, soak: () => undefined }), when: () => !staysMarked() },
  ];
  const describe = ({ inService, marked, type }: Standing): string | false => {
    if (!inService) return false;
    if (!creation?.server)
      return `${name} is in service as ${type}${creation ? ', and no server was created' : ''}.${creation?.isUndone ? ' The edit of the configuration is undone.' : ''}${marked ? ' It stays marked.' : ''}`;
    const standing = successor?.marker ? 'is cordoned, so that no pod lands on it' : 'exists';
    return `${name} is in service as ${type}. The new server ${creation.name} ${standing}, and is billed.${marked ? ` ${name} stays marked, so no other node is touched.` : ''}`;
  };
  return {
    steps,
    describe,
    get advice() {
      return staysMarked() && node.marker ? `${RERUN} Or delete the new server: k3s-rescale abort ${name}` : RERUN;
    },
  };
}

/** Ends with the node in service and still marked. `meanwhile` follows that, before the workloads are looked at. */
export function backInService(work: Work, isUntouched: boolean, meanwhile: readonly Step[] = []): Step[] {
  const { node } = work;
  const quiet = { ...work, soak: () => undefined };
  const first = [evictionWithdrawn(work), restoreHandMade(work), recordReturn(work), ...meanwhile];
  const manner = {
    hooks: node.marker?.cordonIsOurs === true || node.marker?.shutdownAsked === true,
    first,
    last: recordReturn(work),
  };
  const mayStart = k3sRetired(work, false);
  if (isUntouched) return [mayStart, ...giveBack(quiet, manner)];
  const phases = returnToService({ ...quiet, job: { ...work.job, removal: undefined } }, { ...manner, asItIs: true });
  return [powerOn(work, node), keptOn(work, node, mayStart), ...phases.flatMap(({ steps }) => steps)];
}

export function pastReturn({ node }: Work): WayBack {
  const { name, marker, isControlPlane } = node;
  const why = isControlPlane ? 'The removal of its etcd member has been requested' : 'Its deletion has begun';
  const command = marker ? `Remove the cause, then run "k3s-rescale ${finishingCommand(marker, name)}".` : RERUN;
  return {
    steps: [],
    describe: () => `${why}, so ${name} is not brought back. It stays marked, and its pods run elsewhere.`,
    advice: command,
  };
}

function leaveAsItIs(work: Work, creation: Creation | undefined, deletion: Deletion): WayBack {
  const { session, node } = work;
  const forget = once('unmark', 'answer', () => removeMarker(session, node));
  const isUntouched = (): boolean => !creation?.server && !node.marker?.cordonIsOurs && !node.marker?.shutdownAsked;
  return { steps: [deletion.undo(), ...(creation?.wayBack() ?? []), { ...forget, when: isUntouched }], advice: RERUN };
}

/** A Node that was deleted registers again without the labels and taints that were set by hand. */
function restoreHandMade({ session: { kubernetes }, guard, node }: Work): Step {
  const lacked = async (): Promise<HandMade> =>
    lackedBy(await node.requireNode(), node.marker?.removal ?? { labels: {}, taints: [] }, node.nodeName);
  const restore = async (): Promise<void> => {
    const { labels, taints } = await lacked();
    const seen = await node.requireNode();
    if (taints.length > 0) await unlessChanged(seen, kubernetes.patchTaints(seen, [...seen.spec.taints, ...taints]));
    const now = await node.requireNode();
    await unlessChanged(now, kubernetes.patchMetadata('node', now, { labels }));
  };
  const when = (): boolean => !node.target.node || guard.lastSent(node, 'delete the Node') !== undefined;
  return { ...once('labels and taints', 'answer', restore), when };
}

/** Updates the marker, so that it no longer says that the server may go off. */
function recordReturn({ session, node }: Work): Step {
  const wanted = (marker: Marker): Marker => {
    const before = { ...marker.before, bootId: node.seen.node && bootId(node.seen.node) };
    const removal = marker.removal && { ...marker.removal, wasOff: undefined };
    return { ...marker, before, removal, shutdownAsked: false, attached: undefined, floatingIps: undefined };
  };
  return {
    name: 'record the return',
    limit: 'answer',
    async check() {
      await node.requireNode();
      return !node.marker || isRecorded(node, wanted(node.marker)) ? done() : missing('not recorded');
    },
    async act() {
      const { node: seen, marker } = node.seen;
      if (seen && marker) await writeMarker(session, seen, wanted(marker));
    },
  };
}
