import type { Checkout, ClusterSource, SnapshotFiles } from '../../clients/project/port.js';
import { type ClusterConfig, parseCluster } from '../../model/cluster/config.js';
import { tokenHash } from '../../model/stored/snapshot.js';
import { Failure } from '../../model/util/errors.js';
import type { WorkingCopy } from '../world/checkout.js';
import { TOKEN } from '../world/host.js';
import type { World } from '../world/world.js';
import { SNAPSHOT_BYTES } from './guests.js';
import type { Process } from './process.js';
import { checksumOf } from './shell.js';
import { terraformFor } from './terraform.js';

/** No such directory exists, so whatever looks at the real disk finds nothing. */
export const DIRECTORY = '/simulated/project';

/** Parsing one takes longer than resizing a node does here. */
const knownConfigs = new Map<string, ClusterConfig>();

export function checkoutFor(world: World, process: Process, copy: WorkingCopy): Checkout {
  const terraform = terraformFor(world, process, copy, DIRECTORY);
  const open = (): ClusterSource | undefined =>
    world.setup.layout === 'cluster.yaml' ? clusterFileOf(world, process, copy) : undefined;
  let clusterFile = open();
  return {
    directory: DIRECTORY,
    get clusterFile() {
      return clusterFile;
    },
    snapshots: snapshotsOf(process, copy),
    // The command line writes run logs, and it is not simulated.
    recentRuns: () => [],
    terraform: () => Promise.resolve(terraform),
    edit: async (text) => clusterFile?.save(text),
    reload: () => process.call('reload', () => void (clusterFile = open())),
  };
}

function clusterFileOf({ stage }: World, process: Process, copy: WorkingCopy): ClusterSource {
  const path = `${DIRECTORY}/cluster.yaml`;
  let { text } = copy;
  return {
    path,
    get text() {
      return text;
    },
    get config() {
      const config = knownConfigs.get(text) ?? parseCluster(text);
      knownConfigs.set(text, config);
      return config;
    },
    withType: (before, { pool, key = '\\d+' }, type) =>
      before.replace(new RegExp(`\\w+(?= \\} # prod-${pool}-${key}\n)`, 'g'), type),
    save: (after) =>
      process.call('edit', (agent) => {
        if (copy.text !== text) throw new Failure(`${path} was changed after it was read, and is left as it is.`);
        const before = copy.types;
        copy.text = text = after;
        for (const [name, type] of Object.entries(copy.types)) {
          if (before[name] !== type) stage.act(agent, 'edit', name, type);
        }
      }),
  };
}

function snapshotsOf(process: Process, { snapshots }: WorkingCopy): SnapshotFiles {
  const directory = `${DIRECTORY}/.k3s-rescale/snapshots`;
  return {
    directory,
    names: () => [...snapshots],
    copies: () => snapshots.map((name) => ({ name, path: `${directory}/${name}`, bytes: SNAPSHOT_BYTES })),
    fileAt: (path) => (snapshots.some((name) => path === `${directory}/${name}`) ? path : undefined),
    tokenOf: () => TOKEN,
    scratchFile: (name) => `/simulated/scratch/${name}`,
    verify: (path) =>
      process.call('verifySnapshot', () => {
        const sha256 = checksumOf(path.replace(/.*\//, ''));
        return { path, bytes: SNAPSHOT_BYTES, sha256, defect: undefined, tokenHashes: [tokenHash(TOKEN)] };
      }),
  };
}
