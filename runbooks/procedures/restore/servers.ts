import type { K3sSetup } from '../../../clients/guest/k3s-setup.js';
import { NoK3s } from '../../../clients/guest/k3s-unit.js';
import type { GuestAccess } from '../../../clients/guest/port.js';
import { readIfPresent } from '../../../clients/guest/replies.js';
import { apiIsReady } from '../../../clients/kubernetes/port.js';
import { type RemoteHost, succeeds } from '../../../clients/ssh/remote-host.js';
import { clusterNodes } from '../../../model/cluster/nodes.js';
import { type Concern, refusal } from '../../../model/consent/concern.js';
import { textOf } from '../../../model/guest/k3s-options.js';
import { addressesOf, allAddressesOf, type HetznerServer } from '../../../model/hetzner/objects.js';
import { Failure, UsageError } from '../../../model/util/errors.js';
import { mapInParallel } from '../../../model/util/parallel.js';
import { didYouMean } from '../../../model/util/suggest.js';
import type { Session } from '../../engine/session.js';
import { GUESTS_AT_ONCE, hostOf } from '../../fleet/guests.js';
import { joinMachines } from '../../fleet/machines.js';
import type { KubeNode, Role } from '../../../model/kube/objects.js';
import { pathsOn } from './paths.js';
import { isRebuiltSince, isYoung } from './rebuilt.js';

/** A machine that runs `k3s server`. */
export interface K3sServer {
  readonly name: string;
  readonly guest: GuestAccess;
  readonly host: RemoteHost;
  readonly setup: K3sSetup;
  /** Where the other servers reach it. */
  readonly address: string;
  /** By option name. `token` is the one that k3s will start with, wherever it is kept. */
  readonly secrets: ReadonlyMap<string, string>;
  /** k3s's own copy, which names the cluster's CA. */
  readonly tokenOnDisk: string | undefined;
  /** Its server's id, if an earlier server of its name took the snapshot. */
  readonly rebuiltAs?: number;
  /** Its configuration has a different token from the one in `secrets`. */
  readonly changesToken?: boolean;
}

/** A machine that runs `k3s agent`. */
export type K3sAgent = Pick<K3sServer, 'guest' | 'host' | 'setup'>;

/** A server that runs an agent, or is supposed to. */
export interface Worker {
  readonly server: HetznerServer;
  /** Its unit; or else, if it runs, why that could not be read. */
  readonly unit?: string;
  readonly problem?: string;
}

export interface FoundServers {
  readonly servers: readonly K3sServer[];
  readonly workers: readonly Worker[];
  /** The workers that are not in the Terraform state. Without the API, they are not known. */
  readonly otherWorkers: readonly string[] | undefined;
  /** The servers of the Terraform state that Hetzner no longer has. */
  readonly lost?: readonly string[];
  readonly apiAnswers: boolean;
  readonly concerns: readonly Concern[];
}

/** Finds every k3s server and agent by asking the machines in the Terraform state. The Kubernetes API helps if it is there. */
export async function findServers(
  session: Session,
  { snapshot, without }: { readonly snapshot: string; readonly without: readonly string[] },
): Promise<FoundServers> {
  const terraform = await session.project.terraform();
  const [state, all, nodes] = await session.ask('find the servers', () =>
    Promise.all([terraform.stateServers(), session.hetzner.servers(), nodesIfAnswered(session)]),
  );
  const managed = all.filter(({ id }) => state.some((server) => server.id === id));
  managed.sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  if (managed.length === 0) {
    throw new Failure(
      `The Hetzner project has no server of the Terraform state in ${terraform.options.directory}. Nothing was changed.\n` +
        'Check HCLOUD_TOKEN, --dir and --workspace. If the servers are lost, have Terraform build them again first.',
    );
  }
  const machines = joinMachines({ state, servers: all, nodes });
  const joined = nodes && machines.filter(({ kind, server }) => kind === 'node' && server);
  const outsiders = machines.filter(({ kind }) => kind === 'not-in-state');
  requireKnown(without, [...new Set([...managed, ...state, ...outsiders].map(({ name }) => name))]);
  const strangers = (wanted: Role): string[] =>
    outsiders.filter(({ name, role }) => role === wanted && !without.includes(name)).map(({ name }) => name);

  const declared = session.project.clusterFile ? clusterNodes(session.project.clusterFile.config) : [];
  const roles = new Map<string, string | undefined>(
    [...declared, ...(joined ?? [])].map(({ name, role }) => [name, role]),
  );
  const asked = managed.filter(({ name }) => !without.includes(name));
  const rebuilt = asked.filter((server) => isRebuiltSince(snapshot, server));
  for (const server of rebuilt.filter((each) => isYoung(each, session.clock.date()))) {
    session.guests?.expectNew({ name: server.name, ...addressesOf(server) });
  }
  const answers = await mapInParallel(asked, GUESTS_AT_ONCE, async (server) => {
    const answer = await (roles.get(server.name) === 'worker' ? readWorker : readServer)(session, server);
    return answer && 'host' in answer && rebuilt.includes(server) ? { ...answer, rebuiltAs: server.id } : answer;
  });
  const concerns = [
    ...(joined?.length === 0
      ? [await otherCluster(session)]
      : strangers('control-plane').map((name) => cannotStop(name, 'it is not in the Terraform state.'))),
    ...answers.flatMap((answer) => (answer && 'rule' in answer ? [answer] : [])),
  ];
  const servers = answers.flatMap((answer) => (answer && 'host' in answer ? [answer] : []));
  const workers = answers.flatMap((answer) => (answer && 'server' in answer ? [answer] : []));
  const lost = state.filter(({ id }) => !all.some((server) => server.id === id)).map(({ name }) => name);
  // A rebuilt server's API is that of a new, empty cluster, which knows nothing of the workers.
  const otherWorkers = nodes && rebuilt.length === 0 ? strangers('worker') : undefined;
  return { servers, workers, otherWorkers, lost, apiAnswers: nodes !== undefined, concerns };
}

export async function readAgent(session: Session, server: HetznerServer): Promise<K3sAgent> {
  const guest = guestOf(session, server);
  const setup = await guest.readSetup();
  const problem = wrongMachine(server, setup);
  if (problem !== undefined) throw new Failure(`${problem}.`);
  if (setup.role !== 'agent') throw new Failure(`${server.name} runs a k3s server, and was taken for a worker.`);
  return { guest, host: guest.rootShell(), setup };
}

/** A worker never blocks a restore. */
async function readWorker(session: Session, server: HetznerServer): Promise<Worker> {
  if (server.status !== 'running') return { server };
  try {
    return { server, unit: (await readAgent(session, server)).setup.unit };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { server, problem: error.message };
  }
}

async function nodesIfAnswered({ kubernetes }: Session): Promise<KubeNode[] | undefined> {
  try {
    return (await apiIsReady(kubernetes)) ? await kubernetes.nodes() : undefined;
  } catch (error) {
    if (error instanceof Failure && !(error instanceof UsageError)) return undefined;
    throw error;
  }
}

/** `undefined` for a machine that has no k3s. */
async function readServer(session: Session, server: HetznerServer): Promise<K3sServer | Worker | Concern | undefined> {
  const { name } = server;
  const guest = guestOf(session, server);
  if (server.status !== 'running') return cannotStop(name, `it is ${server.status}.`);
  try {
    const host = guest.rootShell();
    const { setup, secrets } = await guest.readSetupAndSecrets();
    const problem = wrongMachine(server, setup);
    if (problem !== undefined)
      return refusal('wrong-machine', problem, 'Check ssh.nodes in rescale.yaml, and ~/.ssh/config.');
    if (setup.role !== 'server') return { server, unit: setup.unit };

    const read = async (path: string | undefined): Promise<string | undefined> =>
      path === undefined ? undefined : textOf((await readIfPresent(host, path))?.trim());
    const tokenOnDisk = await read(`${setup.dataDir}/server/token`);
    const token = (await read(textOf(setup.config['token-file']))) ?? secrets.get('token') ?? tokenOnDisk;
    const { privateIp, ipv4, ipv6 } = addressesOf(server);
    const address = privateIp ?? ipv4 ?? ipv6 ?? name;
    return {
      name,
      guest,
      host,
      setup: (await lostItsDataToUs(host, setup)) ? { ...setup, datastore: 'etcd' } : setup,
      address,
      tokenOnDisk,
      secrets: token === undefined ? secrets : new Map(secrets).set('token', token),
    };
  } catch (error) {
    if (error instanceof NoK3s) return undefined;
    if (error instanceof UsageError || !(error instanceof Failure)) throw error;
    return cannotStop(name, error.message);
  }
}

/** A reset that was cut short leaves no etcd data, and `cluster-init` may have left the config long ago. */
async function lostItsDataToUs(host: RemoteHost, setup: K3sSetup): Promise<boolean> {
  return setup.datastore === 'sqlite' && succeeds(host, ['test', '-e', pathsOn({ setup }).work]);
}

function guestOf(session: Session, server: HetznerServer): GuestAccess {
  const guest = hostOf(session, server);
  if (!guest) throw new UsageError('A restore works over SSH. Leave out --no-ssh.');
  return guest;
}

function wrongMachine(server: HetznerServer, setup: K3sSetup): string | undefined {
  const addresses = allAddressesOf(server);
  if (addresses.some((address) => setup.addresses.includes(address))) return undefined;
  return `SSH to ${server.name} leads to a machine with the addresses ${setup.addresses.join(', ')}, not ${addresses.join(', ')}`;
}

function cannotStop(name: string, reason: string): Concern {
  return refusal(
    'server-out-of-reach',
    `${name} may hold an etcd member, which would keep the old data, and it cannot be stopped: ${reason}`,
    `Bring it back, or add --without ${name} if it is a worker or is lost for good.`,
  );
}

async function otherCluster({ kubernetes }: Session): Promise<Concern> {
  const { context, server } = await kubernetes.identity();
  const message = `No server of the Terraform state is a node of context "${context}" at ${server}`;
  return refusal('not-the-same-cluster', message, 'Check --context, --kubeconfig, --dir and --workspace.');
}

function requireKnown(without: readonly string[], names: readonly string[]): void {
  const unknown = without.find((name) => !names.includes(name));
  if (unknown === undefined) return;
  throw new UsageError(
    `--without ${unknown}: there is no such server.${didYouMean(unknown, names)} There are: ${names.join(', ')}.`,
  );
}
