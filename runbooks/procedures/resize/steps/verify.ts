import { etcdMemberHealth } from '../../../../clients/guest/etcd-health.js';
import { growStorage } from '../../../../clients/guest/grow.js';
import { K3sService } from '../../../../clients/guest/k3s-service.js';
import { Failure, messageOf, Unreachable } from '../../../../model/util/errors.js';
import {
  checkCapacity,
  checkHardware,
  checkNodeAlone,
  checkStorage,
  describeMeasurement,
  type Measurement,
} from '../../../../model/guest/growth.js';
import { bootId, capacityOf, isReady } from '../../../../model/kube/objects.js';
import { type Guest, readGuest } from '../../../guests.js';
import { done, type Look, missing, type Step, waiting } from '../../../engine/runner.js';
import { hostOf } from '../../../engine/session.js';
import { recordResize } from '../history.js';
import { staleTypeLabels } from '../lags.js';
import type { Turn } from '../turn.js';
import { ownApiIsReady } from './api-route.js';

/** A kubelet that has just started can report the old figures once more. */
const STALE_AFTER_SETTLES = 3;

export const guestHardware: Step<Turn> = {
  name: 'guest',
  limit: 'boot',
  when: ({ session }) => session.useSsh,
  async check(turn) {
    const { facts } = await measure(turn);
    if (facts.bootId === oldBootId(turn)) return waiting('the guest has not restarted');
    const { cores, memory: memoryGb } = turn.server.server_type;
    const measurements = checkHardware(facts, { cores, memoryGb });
    const wrong = measurements.find(({ ok }) => !ok);
    if (wrong)
      throw new Failure(`${turn.name} does not have a ${turn.type}'s hardware: ${describeMeasurement(wrong)}.`);
    return passed(measurements);
  },
};

export const diskGrew: Step<Turn> = {
  name: 'disk',
  limit: 'boot',
  check(turn) {
    const { server, marker, guest, before } = turn;
    const diskGb = server.primary_disk_size;
    if (marker?.to.type === turn.type && diskGb < marker.to.diskGb && !turn.run.givesUp) {
      const cause = `Hetzner's figure is ${diskGb} GB; expected ${marker.to.diskGb} GB`;
      throw notGrown(turn, `${cause}. To keep it so, run "k3s-rescale abort ${turn.name}"`);
    }
    const figure = diskGb === before.diskGb ? `the disk stayed at ${diskGb} GB` : `the disk grew to ${diskGb} GB`;
    if (!guest || !turn.session.useSsh) return done(`${figure} by Hetzner's figure; not verified in the guest`);
    const measurements = checkStorage(guest.facts, diskGb);
    const lagging = measurements.find(({ ok }) => !ok);
    if (!lagging) return passed(measurements, `${figure}: `);
    if (lagging.layer === 'block device' || turn.grewStorage) throw notGrown(turn, describeMeasurement(lagging));
    return mendable(turn, lagging);
  },
  async act(turn) {
    const { host, facts } = await measure(turn);
    const lagging = checkStorage(facts, turn.server.primary_disk_size).filter(({ ok }) => !ok);
    const lag = lagging.map(describeMeasurement).join('; ');
    if (lag) turn.session.emit({ type: 'notice', message: `${turn.name}: ${lag}. Growing it.` });
    await growStorage(host, facts).catch((error: unknown) => {
      throw error instanceof Unreachable ? error : notGrown(turn, `${lag}, and growing it failed: ${messageOf(error)}`);
    });
    await measure(turn);
    turn.grewStorage = true;
  },
};

export const controlPlaneBack: Step<Turn> = {
  name: 'control plane',
  limit: 'boot',
  when: ({ isControlPlane }) => isControlPlane,
  async check(turn) {
    if (!(await ownApiIsReady(turn))) return waiting('/readyz is not ok');
    turn.times.apiBack ??= performance.now();
    if (turn.guest?.setup.datastore !== 'etcd') return done('/readyz is ok');
    const { healthy, learner, reason } = await etcdMemberHealth(turn.guest.host);
    return healthy && !learner
      ? done('/readyz is ok, and its etcd member is healthy')
      : waiting(reason ?? 'etcd is catching up');
  },
};

/** `Ready` alone may be left over from before the shutdown. The boot id says which boot is speaking. */
export const nodeBack: Step<Turn> = {
  name: 'node',
  limit: 'boot',
  async check(turn) {
    const node = await turn.readNode();
    const { server, session } = turn;
    const boot = bootId(node);
    // The guest may have restarted once more since it was measured.
    if (session.useSsh && boot !== turn.guest?.facts.bootId && boot !== oldBootId(turn)) await measure(turn);
    const guest = session.useSsh ? turn.guest?.facts : undefined;
    if (boot === undefined || boot === oldBootId(turn) || (guest && boot !== guest.bootId)) {
      return waiting('the kubelet has not reported since the boot');
    }
    if (!isReady(node)) return waiting('the Node is not Ready');
    const { cores, memory: memoryGb } = server.server_type;
    const measurements = guest
      ? checkCapacity(guest, capacityOf(node))
      : checkNodeAlone(capacityOf(node), { cores, memoryGb }, turn.before, server.primary_disk_size);
    const stale = measurements.find(({ ok }) => !ok);
    if (!stale) return passed(measurements, 'Ready: ');
    turn.staleSince ??= performance.now();
    const lasted = performance.now() - turn.staleSince >= STALE_AFTER_SETTLES * session.settings.timeouts.settle;
    return guest && (turn.grewStorage || lasted) ? mendable(turn, stale) : waiting(describeMeasurement(stale));
  },
  async act({ guest, session, name }) {
    if (!guest) return;
    session.emit({
      type: 'notice',
      message: `${name}: the kubelet reads its capacity only at start, so k3s is restarted.`,
    });
    await new K3sService(guest.host, guest.setup.role).restart(session.settings.timeouts.boot);
  },
};

/** The cloud controller sets it only when a node first registers. */
export const typeLabel: Step<Turn> = {
  name: 'instance-type label',
  limit: 'answer',
  when: ({ node, server }) => staleTypeLabels(node, server).length > 0,
  check: async (turn) => (staleTypeLabels(await turn.readNode(), turn.server).length > 0 ? missing('stale') : done()),
  async act({ kubectl, nodeName, node, server, type }) {
    const labels = Object.fromEntries(staleTypeLabels(node, server).map((label) => [label, type]));
    await kubectl.patch('node', nodeName, { metadata: { labels } });
  },
};

export const remember: Step<Turn> = {
  name: 'record',
  limit: 'answer',
  when: ({ before, type }) => before.type !== type,
  async check({ kubectl, serverId, before, type }) {
    await recordResize(kubectl, serverId, before.type, type);
    return done();
  },
};

async function measure(turn: Turn): Promise<Guest> {
  const host = hostOf(turn.session, turn.server);
  if (!host) throw new Failure(`${turn.name} cannot be measured without SSH.`);
  return (turn.guest = await readGuest(host, turn.guest?.setup));
}

/** The boot that must be over, if the server is known to have been off since. */
function oldBootId({ marker, before, type, job, times }: Turn): string | undefined {
  const wasOff = before.type !== type || job.target.server.status === 'off' || times.off !== undefined;
  return wasOff ? (marker?.before ?? before).bootId : undefined;
}

/** Mending restarts k3s, which is not done to a node that no run has taken in hand. */
function mendable({ marker, name }: Turn, lag: Measurement): Look {
  if (marker) return missing(describeMeasurement(lag));
  throw new Failure(`${name}: ${describeMeasurement(lag)}. "k3s-rescale apply" mends that.`);
}

function passed(measurements: readonly Measurement[], prefix = ''): Look {
  return done(prefix + measurements.map(describeMeasurement).join(', '), measurements);
}

function notGrown({ name }: Turn, cause: string): Failure {
  return new Failure(`The disk of ${name} did not grow all the way: ${cause}.`);
}
