import type { StateServer } from '../../../clients/terraform/state.js';
import type { Plan } from '../../../inspector/plan.js';
import { plannedServers } from '../../../inspector/servers.js';
import { clusterNodes } from '../../../model/cluster/nodes.js';
import type { HetznerServer, Pricing } from '../../../model/hetzner/objects.js';
import type { KubeNode } from '../../../model/kube/objects.js';
import { type Precautions, precautionsAmong } from '../../../model/kube/precautions.js';
import type { LastResize } from '../../../model/stored/history.js';
import type { Journal } from '../../../model/stored/journal.js';
import type { Session } from '../../engine/session.js';
import { describeHolder } from '../../exclusion/acquire.js';
import { heldObjects } from '../../exclusion/maintenance.js';
import type { ConfiguredServer, Sources } from '../../fleet/machines.js';
import { readHistory, readJournal } from '../../fleet/read.js';
import { type Answer, attempt } from '../../fleet/reader.js';

interface Config {
  readonly servers: readonly ConfiguredServer[];
  /** None is made where cluster.yaml accounts for every server. */
  readonly plan?: Plan;
}

interface Cluster {
  readonly context: string;
  readonly server: string;
  readonly nodes: readonly KubeNode[];
  readonly history: ReadonlyMap<number, LastResize>;
  readonly journal: Journal;
  readonly lockHolder: string | undefined;
  /** The names of kured's DaemonSet and of the Nodes, if they have a hold of ours. */
  readonly held: readonly string[];
  readonly precautions: Precautions;
}

export interface Answers {
  readonly config: Answer<Config>;
  readonly state: Answer<readonly StateServer[]>;
  readonly hetzner: Answer<{ readonly servers: readonly HetznerServer[]; readonly pricing: Pricing }>;
  readonly kubernetes: Answer<Cluster>;
}

/** Queries the four sources that cover all nodes, in parallel. If one fails, the others are still used. */
export async function askSources(session: Session): Promise<Answers> {
  const terraform = session.project.terraform();
  const inState = attempt(async () => (await terraform).stateServers());
  const readConfig = async (): Promise<Config> => {
    const file = session.project.clusterFile;
    if (file) {
      const servers = clusterNodes(file.config).map(({ address, name, serverType: type }) => ({ address, name, type }));
      const declared = new Set(servers.map(({ address }) => address));
      if (((await inState).value ?? []).every(({ address }) => declared.has(address))) return { servers };
    }
    return configIn((await (await terraform).plan({ unlocked: true })).plan);
  };
  const [config, state, hetzner, kubernetes] = await Promise.all([
    attempt(readConfig),
    inState,
    attempt(async () => {
      const [servers, pricing] = await Promise.all([session.hetzner.servers(), session.hetzner.pricing()]);
      return { servers, pricing };
    }),
    attempt(() => readCluster(session)),
  ]);
  return { config, state, hetzner, kubernetes };
}

export function sourcesIn({ config, state, hetzner, kubernetes }: Answers): Sources {
  const { nodes, journal } = kubernetes.value ?? {};
  return { config: config.value?.servers, state: state.value, servers: hetzner.value?.servers, nodes, journal };
}

function configIn(plan: Plan): Config {
  const servers = plannedServers(plan)
    .filter(({ action }) => action !== 'delete' && action !== 'forget')
    .map(({ address, id, name = address, typeAfter }) => ({ address, id, name, type: typeAfter?.toLowerCase() }));
  return { servers, plan };
}

async function readCluster(session: Session): Promise<Cluster> {
  const { context, server } = await session.kubernetes.identity();
  const [nodes, journal, history, lockHolder, held, surged] = await Promise.all([
    session.kubernetes.nodes(),
    readJournal(session),
    readHistory(session),
    describeHolder(session),
    heldObjects(session),
    session.kubernetes.surgedDeployments(),
  ]);
  return { context, server, nodes, journal, history, lockHolder, held, precautions: precautionsAmong(nodes, surged) };
}
