import { dropInPath } from '../../../clients/guest/kubelet-files.js';
import type { K3sSetup } from '../../../clients/guest/k3s-setup.js';
import { type ConfigWriter, configWriters } from '../../../inspector/kube-hetzner.js';
import { kubeletListsOf } from '../../../inspector/kubelet-lists.js';
import { CLUSTER_FILE } from '../../../model/cluster/config.js';
import { Failure, UsageError } from '../../../model/util/errors.js';
import { parseFlag, renderArguments } from '../../../model/kubelet/arguments.js';
import { differences } from '../../../model/kubelet/comparison.js';
import { type KubeletLists, moduleArguments, wantedByLists } from '../../../model/kubelet/kube-hetzner.js';
import { argumentsIn, type Foundation, valuesIn } from '../../../model/kubelet/layers.js';
import type { Change } from '../../../model/kubelet/outlook.js';
import {
  type KubeletSection,
  REFERENCE_SETTINGS,
  sectionText,
  unknownPools,
  wantedBy,
} from '../../../model/kubelet/section.js';
import type { Values } from '../../../model/kubelet/values.js';
import { SETTINGS_FILE } from '../../../model/settings/settings.js';
import type { Fleet, ManagedNode } from '../../fleet/fleet.js';
import type { Session } from '../../engine/session.js';
import { poolIn } from '../../fleet/select.js';

const RESERVATIONS = ['kubeReserved', 'systemReserved'] as const;

/** The settings that one node's kubelet should have. Without `module`, our drop-in file delivers them. */
export interface Intent {
  readonly wanted: Values;
  readonly module?: {
    readonly lists: KubeletLists;
    readonly writer: ConfigWriter;
    /**
     * The config writer's last file was rolled back. Only the node shows that, so this is unset until its files are
     * read.
     */
    readonly wasRolledBack?: boolean;
  };
}

/** `wanted` is not enough to tell: a writer also removes keys, and writes arguments that we do not manage. */
export function awaitsWriter({ module }: Intent): boolean {
  return module !== undefined && (module.writer.action !== 'no-op' || module.wasRolledBack === true);
}

/** The project's `kubelet:` section. It is in cluster.yaml, or in rescale.yaml where there is none. */
export function sectionOf(
  cluster: { readonly kubelet?: KubeletSection } | undefined,
  settings: Pick<Session['settings'], 'kubelet'>,
): KubeletSection | undefined {
  if (!cluster || !settings.kubelet) return (cluster ?? settings).kubelet;
  throw new UsageError(
    `${SETTINGS_FILE} has a kubelet: section, but new nodes get theirs from ${CLUSTER_FILE}. Move it there. Nothing was changed.`,
  );
}

export function noSection(hasClusterFile: boolean): UsageError {
  return new UsageError(
    `${hasClusterFile ? CLUSTER_FILE : SETTINGS_FILE} has no kubelet: section. Nothing was changed. Add one, such as this for nodes of 8 GB:\n\n${sectionText(REFERENCE_SETTINGS)}`,
  );
}

/** From the `kubelet:` section if there is one, and otherwise from kube-hetzner's variables. */
export function intentsOf(session: Session, fleet: Fleet): (node: ManagedNode) => Intent {
  const { clusterFile } = session.project;
  const section = sectionOf(clusterFile?.config, session.settings);
  if (section) {
    const pools = [...new Set(fleet.nodes.flatMap((node) => poolIn(node.poolKey) ?? []))];
    const [unknown] = clusterFile ? [] : unknownPools(section, pools);
    if (unknown) throw new UsageError(`${SETTINGS_FILE}: ${unknown.path.join('.')} ${unknown.message}`);
    return (node) => ({ wanted: wantedBy(section, poolIn(node.poolKey)) });
  }
  const { plan } = fleet;
  const writers = plan ? configWriters(plan).filter(({ file }) => file === 'config.yaml') : [];
  if (!plan || writers.length === 0) throw noSection(clusterFile !== undefined);
  return ({ name, address }) => {
    const writer = writers.find(({ serverAddress }) => serverAddress === address);
    const lists = kubeletListsOf(plan, address);
    if (writer && lists) return { wanted: wantedByLists(lists), module: { lists, writer } };
    throw new Failure(
      `The plan does not show how kube-hetzner configures ${name}. Nothing was changed.\nName the nodes or pools that it manages, or put a kubelet: section in ${SETTINGS_FILE}.`,
    );
  };
}

/** The node's arguments now, and once the intent's file is in place. */
export function changeOf(
  intent: Intent,
  { role, server }: ManagedNode,
  setup: K3sSetup,
  foundation: Foundation,
): Change {
  const { wanted, module } = intent;
  const argsNow = argumentsIn(setup.files, setup.flags);
  const path = module ? setup.configFile : dropInPath(setup);
  const inFile = argsNow.filter(({ source }) => source === path).map(parseFlag);
  const others = setup.files.filter((file) => file.path !== path);
  if (module) {
    const onDisk = valuesIn(inFile);
    const isWritten = !awaitsWriter(intent) && differences({ values: wanted, owned: [] }, onDisk).length === 0;
    if (isWritten) return asWritten(intent, setup, foundation);
    const written = moduleArguments(module.lists, role, server.server_type.memory);
    const isReplaced = others.some(({ options }) => 'kubelet-arg' in options);
    // An entry with no value is from the operator's own list, and only that list says what follows it.
    const kept = inFile.filter(({ setting, text }) => setting === undefined && text.includes('='));
    const argsAfter = [...(isReplaced ? [] : [...kept, ...written]), ...argumentsIn(others, setup.flags)];
    return { foundation, argsNow, argsAfter, wanted, owned: [] };
  }
  const ours = { path, options: { 'kubelet-arg+': renderArguments(wanted) } };
  const isEarlier = (file: { path: string }): boolean => file.path === setup.configFile || file.path < path;
  const files = [...others.filter(isEarlier), ours, ...others.filter((file) => !isEarlier(file))];
  const owned = [...wanted.values(), ...inFile].flatMap(({ setting }) => setting ?? []);
  return { foundation, argsNow, argsAfter: argumentsIn(files, setup.flags), wanted, owned };
}

/**
 * For a node whose config writer has run. The module reserves memory by itself, on 3.x depending on the node's size,
 * and only the file shows how much. So the kubelet is compared with the file's reservations as well as the operator's
 * settings.
 */
export function asWritten({ wanted }: Intent, setup: K3sSetup, foundation: Foundation): Change {
  const argsNow = argumentsIn(setup.files, setup.flags);
  const inFile = argsNow.filter(({ source }) => source === setup.configFile).map(parseFlag);
  const owned = RESERVATIONS.filter((name) => inFile.some(({ setting }) => setting === name));
  return { foundation, argsNow, argsAfter: argsNow, wanted, owned };
}
