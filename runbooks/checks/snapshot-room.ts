import { type Concern, refusal } from '../../model/consent/concern.js';
import { formatBytes } from '../../model/util/quantity.js';
import { type Guest, snapshotSources } from '../fleet/guests.js';
import { type Check, powerCycled, resumed } from './check.js';

/** No server is shut down without a snapshot of the datastore. */
export const snapshotRoom: Check = {
  at: ['plan'],
  async run({ fleet, outage }) {
    const sources = snapshotSources(fleet.guests);
    const sourceIsOnItsWay = sources.length === 0 && resumed(outage)?.target.role === 'control-plane';
    if (powerCycled(outage).length === 0 || sourceIsOnItsWay) return [];
    return (await Promise.all((sources.length > 0 ? sources : [undefined]).map(snapshotConcerns))).flat();
  },
};

export async function snapshotConcerns(source: Guest | undefined): Promise<Concern[]> {
  if (!source) {
    const message =
      "No snapshot can be taken: no control plane that holds the cluster's datastore is reached over SSH, or the datastore is external.";
    return [refusal('no-snapshot', message, 'Back the datastore up yourself.', 'no-snapshot')];
  }
  const { host, setup } = source;
  const { ok, directory, neededBytes, freeBytes } = await host.snapshotRoom(setup);
  if (!ok) {
    const message = `There is no room for the snapshot on ${host.name}: ${directory} has ${formatBytes(freeBytes)} free, and it needs ${formatBytes(neededBytes)}.`;
    return [
      refusal('no-room-for-snapshot', message, 'Delete old snapshots or unused images (k3s crictl rmi --prune).'),
    ];
  }
  const message = `${host.name} keeps the cluster in SQLite, which has no snapshots: k3s and its API stop there for as long as a copy takes.`;
  return setup.datastore === 'sqlite' ? [{ rule: 'sqlite-copy', severity: 'warning', message }] : [];
}
