import type { Kubectl } from '../../../clients/kubernetes/kubectl.js';
import type { StateServer } from '../../../clients/terraform/state.js';
import { type Plan, plannedServers } from '../../../inspector/index.js';
import { clusterNodes } from '../../../model/cluster/nodes.js';
import { Failure } from '../../../model/util/errors.js';
import type { HetznerServer } from '../../../model/hetzner/objects.js';
import type { KubeNode } from '../../../model/kube/objects.js';
import { describeHolder } from '../../exclusion/acquire.js';
import { type LastResize, readHistory } from '../../procedures/resize/history.js';
import type { Session } from '../../engine/session.js';

/** What a source said, or why it did not. */
export type Answer<Value> = { value: Value; problem?: undefined } | { value?: undefined; problem: string };

/** A server that the configuration asks for. */
export interface ConfiguredServer {
  readonly address: string;
  readonly id?: number;
  readonly name: string;
  /** Undefined where it is known only after an apply. */
  readonly type: string | undefined;
}

export interface Config {
  readonly servers: readonly ConfiguredServer[];
  /** None is made where cluster.yaml accounts for every server. */
  readonly plan?: Plan;
}

export interface Cluster {
  readonly context: string;
  readonly server: string;
  readonly nodes: readonly KubeNode[];
  readonly history: ReadonlyMap<number, LastResize>;
  readonly lockHolder: string | undefined;
}

export interface Sources {
  readonly config: Answer<Config>;
  readonly state: Answer<readonly StateServer[]>;
  readonly hetzner: Answer<{ readonly servers: readonly HetznerServer[]; readonly currency: string }>;
  readonly kubernetes: Answer<Cluster>;
}

/** Asks all four at once. One that fails costs only its own answer. */
export async function readSources(session: Session): Promise<Sources> {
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
      const [servers, currency] = await Promise.all([session.hetzner.servers(), session.hetzner.currency()]);
      return { servers, currency };
    }),
    attempt(() => readCluster(session.kubectl)),
  ]);
  return { config, state, hetzner, kubernetes };
}

export async function attempt<Value>(question: () => Value | Promise<Value>): Promise<Answer<Value>> {
  try {
    return { value: await question() };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { problem: error.message.replace(' Nothing was changed.', '') };
  }
}

function configIn(plan: Plan): Config {
  const servers = plannedServers(plan)
    .filter(({ action }) => action !== 'delete' && action !== 'forget')
    .map(({ address, id, name = address, typeAfter }) => ({ address, id, name, type: typeAfter?.toLowerCase() }));
  return { servers, plan };
}

async function readCluster(kubectl: Kubectl): Promise<Cluster> {
  const identity = await kubectl.identity();
  const [nodes, history, lockHolder] = await Promise.all([
    kubectl.nodes(),
    readHistory(kubectl),
    describeHolder(kubectl),
  ]);
  return { ...identity, nodes, history, lockHolder };
}
