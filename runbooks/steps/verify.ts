// Each layer is compared with the server as Hetzner reports it, so these steps also work after a refused change.
import {
  checkCapacity,
  checkHardware,
  checkNodeAlone,
  checkStorage,
  describeMeasurement,
  type Measurement,
} from '../../model/guest/growth.js';
import { bootId, capacityOf, isReady, nameOf, servesApi } from '../../model/kube/objects.js';
import { Failure, messageOf, Unreachable } from '../../model/util/errors.js';
import { askForCauses } from '../engine/explain.js';
import type { NodeHandle } from '../engine/node.js';
import type { Work } from '../engine/procedure.js';
import { type CheckResult, done, missing, type Step, waiting } from '../engine/runner.js';
import type { Guest } from '../fleet/guests.js';

/** A kubelet that has just started can report the old figures once more. */
const STALE_AFTER_SETTLES = 3;

export function guestHardware({ session, node }: Work): Step {
  return {
    name: 'guest',
    limit: 'boot',
    when: () => session.guests !== undefined,
    async check() {
      const { facts } = await node.measure();
      if (facts.bootId === node.oldBootId) return waiting('the guest has not restarted');
      return requireHardware(node, facts);
    },
  };
}

/** Throws unless the guest has the cores and the memory of its server's type. */
export function requireHardware({ name, type, server }: NodeHandle, facts: Guest['facts']): CheckResult {
  const { cores, memory: memoryGb } = server.server_type;
  const measurements = checkHardware(facts, { cores, memoryGb });
  const wrong = measurements.find(({ ok }) => !ok);
  if (wrong) throw new Failure(`${name} does not have a ${type}'s hardware: ${describeMeasurement(wrong)}.`);
  return passed(measurements);
}

/** With `asPlanned`, Hetzner's figure must be the one in the marker. */
export function diskGrew({ session, node }: Work, { asPlanned }: { readonly asPlanned: boolean }): Step {
  let hasGrown = false;
  return {
    name: 'disk',
    limit: 'boot',
    check() {
      const { server, marker, guest, before } = node;
      const diskGb = server.primary_disk_size;
      if (asPlanned && marker?.to.type === node.type && diskGb < marker.to.diskGb) {
        const cause = `Hetzner reports ${diskGb} GB; expected ${marker.to.diskGb} GB`;
        throw notGrown(node, `${cause}. To accept that size, run "k3s-rescale abort ${node.name}"`);
      }
      const figure = diskGb === before.diskGb ? `the disk stayed at ${diskGb} GB` : `the disk grew to ${diskGb} GB`;
      if (!guest) return done(`${figure} according to Hetzner; not verified in the guest`);
      const measurements = checkStorage(guest.facts, diskGb);
      const lagging = measurements.find(({ ok }) => !ok);
      if (!lagging) return passed(measurements, `${figure}: `);
      if (lagging.layer === 'block device' || hasGrown) throw notGrown(node, describeMeasurement(lagging));
      return repairable(node, describeMeasurement(lagging));
    },
    async act() {
      const { host, facts } = await node.measure();
      const lagging = checkStorage(facts, node.server.primary_disk_size).filter(({ ok }) => !ok);
      const lag = lagging.map(describeMeasurement).join('; ');
      if (lag) session.emit({ type: 'notice', message: `${node.name}: ${lag}. Growing it.` });
      await host.growStorage(facts).catch((error: unknown) => {
        throw error instanceof Unreachable
          ? error
          : notGrown(node, `${lag}, and growing it failed: ${messageOf(error)}`);
      });
      await node.measure();
      hasGrown = true;
    },
  };
}

export function controlPlaneBack({ route, node }: Work): Step {
  return {
    name: 'control plane',
    limit: 'boot',
    when: () => node.isControlPlane,
    async check() {
      const seen = node.seen.node;
      // A server that runs only etcd has no API of its own.
      if (!(await route.isReady(seen && !servesApi(seen) ? undefined : node.server)))
        return waiting('/readyz is not ok');
      if (node.guest?.setup.datastore !== 'etcd') return done('/readyz is ok');
      const { healthy, learner, reason } = await node.guest.host.etcdHealth();
      return healthy && !learner
        ? done('/readyz is ok, and its etcd member is healthy')
        : waiting(reason ?? 'etcd is catching up');
    },
  };
}

/**
 * `Ready` may be left over from before the shutdown, so the boot id is checked too. A kubelet reads its capacity and
 * registers its Node only when it starts, so if either stays wrong, k3s is restarted once.
 */
export function nodeBack({ session, guard, node }: Work): Step {
  const { clock, settings, emit } = session;
  let wrongSince: number | undefined;
  const wrong = (problem: string): CheckResult => {
    wrongSince ??= clock.now();
    const hasLasted = clock.now() - wrongSince >= STALE_AFTER_SETTLES * settings.timeouts.settle;
    return node.guest && hasLasted ? repairable(node, problem) : waiting(problem);
  };
  return {
    name: 'node',
    limit: 'boot',
    async check() {
      const seen = await node.readNode();
      if (!seen) return wrong('the Node has been deleted, and has not registered again');
      const boot = bootId(seen);
      // The guest may have restarted once more since it was measured.
      if (session.guests && boot !== node.guest?.facts.bootId && boot !== node.oldBootId) await node.measure();
      const guest = node.guest?.facts;
      if (boot === undefined || boot === node.oldBootId || (guest && boot !== guest.bootId)) {
        return waiting('the kubelet has not reported since the boot');
      }
      if (!isReady(seen)) return waiting('the Node is not Ready');
      const { server_type: type, primary_disk_size: diskGb } = node.server;
      const measurements = guest
        ? checkCapacity(guest, capacityOf(seen))
        : checkNodeAlone(capacityOf(seen), { cores: type.cores, memoryGb: type.memory }, node.before, diskGb);
      const stale = measurements.find(({ ok }) => !ok);
      return stale ? wrong(describeMeasurement(stale)) : passed(measurements, 'Ready: ');
    },
    async act() {
      const { guest, name } = node;
      if (!guest) return;
      const what = node.seen.node ? 'reads its capacity' : 'registers its Node';
      emit({ type: 'notice', message: `${name}: the kubelet ${what} only at start, so k3s is restarted.` });
      await guard.restartK3s('refresh k3s', node, guest.host.k3s(guest.setup.role));
    },
    explain: () =>
      askForCauses(session.kubernetes, ({ nodes }) => ({
        nodes: nodes.filter((each) => nameOf(each) === node.nodeName),
      })),
  };
}

/** A repair restarts k3s, which is not done to a node that no run has marked. */
function repairable({ marker, name }: NodeHandle, problem: string): CheckResult {
  if (marker) return missing(problem);
  throw new Failure(`${name}: ${problem}. "k3s-rescale apply" repairs that.`);
}

function passed(measurements: readonly Measurement[], prefix = ''): CheckResult {
  return done(prefix + measurements.map(describeMeasurement).join(', '), measurements);
}

function notGrown({ name }: NodeHandle, cause: string): Failure {
  return new Failure(`The disk of ${name} did not grow all the way: ${cause}.`);
}
