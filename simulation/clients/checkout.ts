import type { Checkout, ClusterSource, SnapshotFiles } from '../../clients/project/port.js';
import { type ClusterConfig, parseCluster } from '../../model/cluster/config.js';
import type { NodesChange } from '../../model/cluster/membership.js';
import type { ParsedLog } from '../../model/run/log.js';
import { tokenHash } from '../../model/stored/snapshot.js';
import { Failure } from '../../model/util/errors.js';
import type { WorkingCopy } from '../world/checkout.js';
import { POOL_TYPE, rosterIn, without, withRoster } from '../world/cluster-file.js';
import { TOKEN } from '../world/host.js';
import { slotNamed } from '../world/setup.js';
import type { World } from '../world/world.js';
import { SNAPSHOT_BYTES } from './guests.js';
import { noteEdits } from './places.js';
import type { Process } from './process.js';
import { checksumOf } from './shell.js';
import { terraformFor } from './terraform.js';

/** No such directory exists, so whatever looks at the real disk finds nothing. */
const DIRECTORY = '/simulated/project';

/** The parsed files are cached, because parsing one takes longer than a simulated resize. */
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
    recentRuns: () => copy.runLogs.map(logOf),
    terraform: () => Promise.resolve(terraform),
    edit: async (text) => clusterFile?.save(text),
    reload: () => process.call('reload', () => void (clusterFile = open())),
  };
}

function clusterFileOf(world: World, process: Process, copy: WorkingCopy): ClusterSource {
  const path = `${DIRECTORY}/cluster.yaml`;
  let { text } = copy;
  return {
    path,
    get text() {
      return text;
    },
    get config() {
      return configIn(text);
    },
    withType: (before, { pool, keys }, type) =>
      before.replace(new RegExp(`\\w+(?= \\} # prod-${pool}-(?:${keys.join('|')})\n)`, 'g'), type),
    withNodes,
    save: (after) =>
      process.call('edit', (agent) => {
        if (copy.text !== text) throw new Failure(`${path} was changed after it was read, and is left as it is.`);
        const before = copy.types;
        copy.text = text = after;
        noteEdits(world, agent, before, copy.types);
      }),
  };
}

/** The command line writes the run logs and is not simulated, so these logs hold only the steps. */
function logOf(steps: WorkingCopy['runLogs'][number]): ParsedLog {
  const about = { id: '', command: '', commandLine: '', by: '', toolVersion: '', accepted: [] };
  return {
    header: { type: 'run-started', time: steps[0]?.time ?? '', ...about },
    entries: steps.map((step) => ({ type: 'step-started', ...step })),
    damagedLines: [],
  };
}

function configIn(text: string): ClusterConfig {
  const config = knownConfigs.get(text) ?? parseCluster(text);
  knownConfigs.set(text, config);
  return config;
}

function withNodes(text: string, change: NodesChange): string {
  const { types, bootstrap } = rosterIn(text);
  const name = `prod-${change.kind === 'bootstrap' ? change.to.replace('/', '-') : `${change.pool}-${change.key}`}`;
  const refuse = (problem: string): never => {
    throw new Failure(`Cannot ${change.kind} ${name}: ${problem} cluster.yaml was not changed.`);
  };
  switch (change.kind) {
    case 'bootstrap':
      if (!(name in types) || slotNamed(name).pool !== 'cp') refuse('it is not a control plane.');
      return withRoster(text, { types, bootstrap: name });
    case 'remove':
      if (name === bootstrap) refuse('it is the bootstrap node, which new nodes join.');
      return withRoster(text, { types: without(types, name), bootstrap });
    case 'add': {
      const type = change.entry.serverType ?? types[name] ?? POOL_TYPE;
      if ((types[name] ?? type) !== type) refuse('that key is taken.');
      return withRoster(text, { types: { ...types, [name]: type }, bootstrap });
    }
  }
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
