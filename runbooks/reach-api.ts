import { clusterNodes } from '../model/cluster/nodes.js';
import { formatDuration } from '../model/util/duration.js';
import { Failure, Unreachable } from '../model/util/errors.js';
import { allAddressesOf, type HetznerServer, isBusy } from '../model/hetzner/objects.js';
import { oneServer, powerOn } from './power.js';
import { done, type Look, runSteps, type Step, waiting } from './engine/runner.js';
import { ask, type Session, stoppable, unstoppable } from './engine/session.js';
import { waitForOtherApplies } from './state-lock.js';

interface Search {
  readonly session: Session;
  readonly controlPlaneIds: readonly number[];
  /** How long one must have been off and idle before we take it that nobody is resizing it. */
  readonly quietMs: number;
  /** Those that are not running, at the last look; none once the API answers. */
  down: readonly HetznerServer[];
  quietSince?: number;
}

const POWER_ACTIONS = /^(shutdown_server|stop_server|change_server_type)$/;
const CONTROL_PLANE_WORDS = /control.?plane|master|\bcp\d*\b/i;

/**
 * Returns once the Kubernetes API answers. Lock and marker are behind that API, so a control plane that an interrupted
 * run left off is powered on first, from Hetzner alone. `handedBack` says that whoever worked on it has finished.
 */
export async function reachApi(session: Session, { handedBack = false } = {}): Promise<void> {
  if (await session.kubectl.readyz()) return;
  const controlPlaneIds = await ask(session, 'find the control planes', () => findControlPlanes(session));
  const quietMs = handedBack ? 0 : session.settings.timeouts.unattended;
  const search: Search = { session, controlPlaneIds, quietMs, down: [] };
  // A control plane that was only just stopped or started is `running` for minutes without an API.
  const inMotion = handedBack || (await ask(session, 'recent actions', () => wasJustSwitched(search)));
  await runSteps(
    [{ ...findCause, limit: inMotion ? 'boot' : 'answer' }, waitUntilUnattended],
    search,
    stoppable(session),
  );
  if (search.down.length > 0) await waitForOtherApplies(session);
  for (const { id, name } of search.down) {
    await session.confirm(`The Kubernetes API is down and control plane ${name} is off. Power it on?`);
    await runSteps([powerOn], oneServer(session.hetzner, id), unstoppable(session, name));
  }
  await ask(session, 'Kubernetes API', () => session.kubectl.raw('/readyz'), 'boot');
}

const findCause: Step<Search> = {
  name: 'reach the Kubernetes API',
  limit: 'answer',
  async check(search) {
    const silence = await look(search);
    if (silence === undefined || search.down.length > 0) return done();
    throw new Unreachable(
      `${silence}\nNo control plane is off. Check the kubeconfig, the firewall, and k3s on the control planes.`,
    );
  },
};

const waitUntilUnattended: Step<Search> = {
  name: 'see that nobody is at work',
  limit: 'resize',
  when: ({ down }) => down.length > 0,
  async check(search): Promise<Look> {
    await look(search);
    const busy = search.down.find(isBusy);
    search.quietSince = busy ? undefined : (search.quietSince ?? performance.now());
    if (search.quietSince === undefined) return waiting(`Hetzner is at work on ${String(busy?.name)}`);
    if (search.down.length === 0 || performance.now() - search.quietSince >= search.quietMs) return done();
    return waiting(
      `a control plane is off; if it stays so for ${formatDuration(search.quietMs)}, no run is resizing it. "k3s-rescale abort NODE" starts it at once`,
    );
  },
};

async function wasJustSwitched({ session: { hetzner, settings }, controlPlaneIds }: Search): Promise<boolean> {
  const actions = await Promise.all(controlPlaneIds.map((id) => hetzner.recentActions(id)));
  const since = Date.now() - settings.timeouts.resize;
  return actions.flat().some(({ command, started }) => POWER_ACTIONS.test(command) && Date.parse(started) > since);
}

/** Why the API does not answer, if it does not. */
async function look(search: Search): Promise<string | undefined> {
  const { kubectl, hetzner } = search.session;
  try {
    await kubectl.raw('/readyz');
    search.down = [];
    return undefined;
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    const servers = await Promise.all(search.controlPlaneIds.map((id) => hetzner.server(id)));
    search.down = servers.filter((server) => server.status !== 'running' || server.locked);
    return error.message;
  }
}

/** Roles are on the Nodes, which cannot be read now. So this goes by what else there is, and the operator confirms. */
export async function findControlPlanes({ project, hetzner, kubectl }: Session): Promise<number[]> {
  const servers = await hetzner.servers();
  const apiHost = new URL((await kubectl.identity()).server).hostname.replace(/^\[|\]$/g, '');
  const declared = project.clusterFile ? clusterNodes(project.clusterFile.config) : [];
  const names = declared.filter(({ role }) => role === 'control-plane').map(({ name }) => name);
  const known = servers.filter((server) => names.includes(server.name) || allAddressesOf(server).includes(apiHost));
  if (names.length > 0) return known.map(({ id }) => id);

  const state = await (await project.terraform()).stateServers().catch((error: unknown) => {
    if (known.length === 0 || !(error instanceof Failure)) throw error;
    return [];
  });
  const addresses = new Map(state.map(({ id, address }) => [id, address]));
  const managed = servers.filter(({ id }) => addresses.has(id));
  const likely = managed.filter(({ id, name, labels }) =>
    CONTROL_PLANE_WORDS.test([name, addresses.get(id), ...Object.values(labels)].join(' ')),
  );
  const found = [...new Set([...known, ...likely])];
  return (found.length > 0 ? found : managed).map(({ id }) => id);
}
