import type { RemoteHost } from '../ssh/remote-host.js';
import { takeBackup } from './backup.js';
import { etcdMemberHealth } from './etcd-health.js';
import { etcdMembers } from './etcd-members.js';
import { growStorage } from './grow.js';
import { readImage } from './images.js';
import { manifestsOn } from './manifests.js';
import { K3sService } from './k3s-service.js';
import { readK3sSetup, readK3sSetupAndSecrets, USUAL_READS_OF_SETUP } from './k3s-setup.js';
import { dropInPath, GuardedFile, ModuleFile, readFoundation } from './kubelet-files.js';
import { filesystemUnder, measureGuest, readsToMeasure } from './measure.js';
import type { GuestAccess } from './port.js';
import { readAhead } from './read-ahead.js';
import { savedSnapshots, snapshotRoom } from './snapshots.js';

/** A guest that is reached through its shell. */
export function guestOn(host: RemoteHost): GuestAccess {
  return {
    name: host.name,
    route: host.route,
    forward: (port) => host.forward(port),
    disconnect: () => host.disconnect(),
    readSetup: async () => readK3sSetup(await readAhead(host, USUAL_READS_OF_SETUP)),
    readSetupAndSecrets: () => readK3sSetupAndSecrets(host),
    measure: async (kubeletRoot) => measureGuest(await readAhead(host, readsToMeasure(kubeletRoot)), kubeletRoot),
    survey: async () => {
      const asked = await readAhead(host, [...USUAL_READS_OF_SETUP, ...readsToMeasure()]);
      const setup = await readK3sSetup(asked);
      return { setup, facts: await measureGuest(asked, setup.kubeletRoot) };
    },
    filesystemUnder: (path) => filesystemUnder(host, path),
    growStorage: (facts) => growStorage(host, facts),
    etcdHealth: () => etcdMemberHealth(host),
    etcdMembers: () => etcdMembers(host),
    k3s: (role) => new K3sService(host, role),
    manifests: (setup) => manifestsOn(host, setup),
    readImage: (setup, image, timeoutMs) => readImage(host, setup, image, timeoutMs),
    dropIn: (setup) => new GuardedFile(host, dropInPath(setup)),
    moduleFile: (setup) => new ModuleFile(host, setup.configFile),
    readFoundation: (setup, defaultsAreFlags) => readFoundation(host, setup, defaultsAreFlags),
    snapshotRoom: (setup) => snapshotRoom(host, setup),
    savedSnapshots: (setup) => savedSnapshots(host, setup),
    saveBackup: (options) => takeBackup(host, options),
    rootShell: () => host,
  };
}
