import { apiIsReady } from '../../clients/kubernetes/port.js';
import { plannedServers, poolKeyAt } from '../../inspector/servers.js';
import { clusterNodes, nodeId } from '../../model/cluster/nodes.js';
import { type HetznerServer, isBusy } from '../../model/hetzner/objects.js';
import { formatDuration } from '../../model/util/duration.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import { findControlPlanes } from '../fleet/control-planes.js';
import { attempt } from '../fleet/reader.js';
import { isSelected } from '../fleet/select.js';
import { findUnfinished } from '../fleet/unfinished.js';
import { describeLostApi } from './lost-api.js';
import { noApplyAtWork, powerOn } from './power.js';
import { handsBack, type Procedure, type Run } from './procedure.js';
import { askUntilAnswered, done, runSteps, type Step, StepTimeout, waiting } from './runner.js';
import { type Session, stoppable, unstoppable } from './session.js';

const POWER_ACTIONS = /^(shutdown_server|stop_server|change_server_type)$/;

/** Looks at the API and, while that is silent, at the control planes' servers. */
class Search {
  /** Those that are not running, at the last look; none once the API answers. */
  down: readonly HetznerServer[] = [];

  constructor(
    private readonly run: Run,
    readonly controlPlanes: readonly HetznerServer[],
  ) {}

  /** Why the API does not answer, if it does not. The kubeconfig may lead to the one control plane that is off. */
  async look(): Promise<string | undefined> {
    const { session, route } = this.run;
    this.down = [];
    try {
      await session.kubernetes.requireReady();
      return undefined;
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      const servers = await Promise.all(this.controlPlanes.map(({ id }) => session.hetzner.server(id)));
      const down = servers.filter((server) => server.status !== 'running' || server.locked);
      if (down.length > 0 && (await route.through(servers.filter((server) => !down.includes(server)))))
        return undefined;
      this.down = down;
      return error.message;
    }
  }
}

/**
 * Returns once the Kubernetes API answers. Lock and journal are behind that API, so a control plane that an interrupted
 * run left off has to be powered on first, from Hetzner alone.
 */
export async function reachApi(run: Run, procedure: Procedure): Promise<void> {
  const { session } = run;
  if (await apiIsReady(session.kubernetes)) return;
  const search = new Search(run, await session.ask('find the control planes', () => findControlPlanes(session)));
  await bringApiBack(run, procedure, search).catch(async (error: unknown) => {
    if (!(error instanceof StepTimeout)) throw error;
    const { value: lost } = await attempt(() => lostControlPlane(run, search.controlPlanes));
    if (lost) error.message = `${describeLostApi(session, lost)}\n\nWhat happened:\n${error.message}`;
    throw error;
  });
}

/** The control plane that a resize took down, if the cluster has too few to do without it. */
async function lostControlPlane(
  { session }: Run,
  controlPlanes: readonly HetznerServer[],
): Promise<HetznerServer | undefined> {
  if (controlPlanes.length >= 3) return undefined;
  const servers = await Promise.all(controlPlanes.map(({ id }) => session.hetzner.server(id)));
  const unfinished = await findUnfinished(session, servers);
  return unfinished.flatMap(({ serverId }) => servers.filter(({ id }) => id === serverId))[0];
}

async function bringApiBack(run: Run, procedure: Procedure, search: Search): Promise<void> {
  const { session, guard } = run;
  const state = handsBack(procedure)
    ? (await attempt(async () => (await session.project.terraform()).stateServers())).value
    : undefined;
  const isNamed = (server: HetznerServer): boolean =>
    handsBack(procedure) && selects(run, server, state?.find(({ id }) => id === server.id)?.address);
  // A control plane that was only just stopped or started is `running` for minutes without an API.
  const inMotion =
    handsBack(procedure) || (await session.ask('recent actions', () => wasJustSwitched(session, search.controlPlanes)));
  await runSteps([findCause(search, inMotion)], stoppable(session));

  const quietMs = search.down.every(isNamed) ? 0 : session.settings.timeouts.unattended;
  await runSteps([waitUntilUnattended(session, search, quietMs)], stoppable(session));
  for (const { id: serverId, name } of search.down.toSorted((a, b) => Number(isNamed(b)) - Number(isNamed(a)))) {
    const subject = { name, serverId, isControlPlane: true };
    await runSteps([noApplyAtWork(run, subject)], unstoppable(session));
    await askUntilAnswered('reach the Kubernetes API', 'answer', () => search.look(), unstoppable(session));
    const server = search.down.find(({ id }) => id === serverId);
    if (!server) continue;
    if (!isNamed(server)) await requireNoDeployToCome(run, procedure, server, search.controlPlanes.length);
    await session.confirm(`The Kubernetes API is down and control plane ${name} is off. Power it on?`);
    await runSteps([powerOn(run, subject)], unstoppable(session, name));
  }
  const options = guard.sent.length > 0 ? unstoppable(session) : stoppable(session);
  await askUntilAnswered('Kubernetes API', 'boot', () => session.kubernetes.requireReady(), options);
}

/** A control plane may still answer when a rerun begins, and then act on the shutdown that the killed run had sent. */
export async function hasLostControlPlane({ session, guard }: Run, error: unknown): Promise<boolean> {
  if (!(error instanceof StepTimeout) || error.answered || guard.sent.length > 0) return false;
  const { value } = await attempt(async () => !(await apiIsReady(session.kubernetes)) && findControlPlanes(session));
  return Array.isArray(value) && value.some(({ status }) => status !== 'running');
}

function findCause(search: Search, inMotion: boolean): Step {
  return {
    name: 'reach the Kubernetes API',
    limit: inMotion ? 'boot' : 'answer',
    async check() {
      const silence = await search.look();
      if (silence === undefined || search.down.length > 0) return done();
      throw new Unreachable(
        `${silence}\nNo control plane is off. Check the kubeconfig, the firewall, and k3s on the control planes.`,
      );
    },
  };
}

/** `quietMs` is how long one must have been off and idle before we take it that nobody is resizing it. */
function waitUntilUnattended({ clock }: Session, search: Search, quietMs: number): Step {
  let quietSince: number | undefined;
  return {
    name: 'see that nobody is at work',
    limit: 'resize',
    when: () => search.down.length > 0,
    async check() {
      await search.look();
      const busy = search.down.find(isBusy);
      quietSince = busy ? undefined : (quietSince ?? clock.now());
      if (quietSince === undefined) return waiting(`Hetzner is still working on ${String(busy?.name)}`);
      if (search.down.length === 0 || clock.now() - quietSince >= quietMs) return done();
      return waiting(
        `a control plane is off; if it stays off for ${formatDuration(quietMs)}, no run is resizing it. "k3s-rescale abort NODE" starts it at once`,
      );
    },
  };
}

/**
 * `prepare` may have turned the server off for a deploy, which would cut its power if it were running, and only the
 * journal could tell. So a server with a resize pending is started only by a run that would carry that resize out.
 */
async function requireNoDeployToCome(
  run: Run,
  procedure: Procedure,
  server: HetznerServer,
  controlPlanes: number,
): Promise<void> {
  const { session, request } = run;
  const { name } = server;
  const live = server.server_type.name;
  const { value: planned, problem } = await attempt(async () => {
    const { plan } = await (await session.project.terraform()).plan({ unlocked: true });
    return plannedServers(plan).find(({ id }) => id === server.id);
  });
  const pending = planned?.typeAfter?.toLowerCase() ?? live;
  if (problem === undefined && pending === live) return;
  const isAsked =
    procedure.purpose === 'resizes' && request.maxNodes !== 0 && (!planned || selects(run, server, planned.address));
  const isSameType = !planned || (request.to?.some((type) => type === pending || type === live) ?? true);
  const hasConsent = controlPlanes >= 3 || session.accepted.includes('api-downtime');
  if (isAsked && isSameType && hasConsent) return;
  const fact =
    problem === undefined
      ? `its resize to ${pending} is pending`
      : `no plan can be made to see whether its resize is pending:\n${problem}`;
  throw new Failure(
    `Refused: the Kubernetes API is down, control plane ${name} is off, and ${fact}. Nothing was changed.\n` +
      `If "prepare" turned it off, deploy and then run "k3s-rescale finish ${name}". ` +
      `If a run was interrupted, finish it with "k3s-rescale apply ${name} --accept api-downtime". To start it as it is, run "k3s-rescale abort ${name}".`,
  );
}

/** Whether the request selects this control plane, by the names that are known without Kubernetes. */
function selects({ session: { project }, request }: Run, { name }: HetznerServer, address = ''): boolean {
  const declared = project.clusterFile && clusterNodes(project.clusterFile.config).find((node) => node.name === name);
  const poolKey = declared ? nodeId(declared) : poolKeyAt(address);
  return isSelected({ name, nodeName: name.toLowerCase(), poolKey, role: 'control-plane' }, request);
}

async function wasJustSwitched(
  { hetzner, settings, clock }: Session,
  servers: readonly HetznerServer[],
): Promise<boolean> {
  const actions = await Promise.all(servers.map(({ id }) => hetzner.recentActions(id)));
  const since = clock.date() - settings.timeouts.resize;
  return actions.flat().some(({ command, started }) => POWER_ACTIONS.test(command) && Date.parse(started) > since);
}
