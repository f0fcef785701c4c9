import type { z } from 'zod';
import { formatDuration, MINUTE, SECOND } from '../../model/util/duration.js';
import { Failure, messageOf, Unreachable, UsageError } from '../../model/util/errors.js';
import { ADDONS } from '../../model/addons/list.js';
import { UPGRADE_PLANS } from '../../model/kube/upgrade-plans.js';
import * as objects from '../../model/kube/objects.js';
import { readDrainErrors } from './drain-errors.js';
import { clusterOf, type Identity, identityIn, KUBECONFIG_REMEDY } from './kubeconfig.js';
import {
  apiError,
  DrainTimeout,
  EvictionDenied,
  kubectlError,
  noAnswer,
  NotFound,
  reasonIn,
  validated,
} from './kubectl-errors.js';
import { type ApiRequest, KubectlProxy } from './kubectl-proxy.js';
import type { DrainOptions } from './port.js';
import { type ProgramOptions, type ProgramResult, runProgram } from '../workstation/program.js';

export interface KubectlOptions {
  /** Without it, kubectl's own choice: KUBECONFIG, then ~/.kube/config. */
  readonly kubeconfig?: string;
  /** Without it, the context that is current at the first call. It holds for every later call. */
  readonly context?: string;
  readonly onCommand?: (argv: readonly string[]) => void;
  /** The limit for one request to the API. Without it, 30 seconds. */
  readonly requestTimeoutMs?: number;
}

type Limit = Pick<KubectlOptions, 'requestTimeoutMs'>;

const COLLECTIONS = {
  node: ['/api/v1', 'nodes'],
  configmap: ['/api/v1', 'configmaps'],
  'daemonset.apps': ['/apis/apps/v1', 'daemonsets'],
  'deployment.apps': ['/apis/apps/v1', 'deployments'],
  'node.longhorn.io': ['/apis/longhorn.io/v1beta2', 'nodes'],
} as const;

/** Without a field manager, our writes count as kubectl's, and Flux reverts those. It would undo our hold on kured. */
const AS_OURSELVES = '?fieldManager=k3s-rescale';

const HELD_POD = /^error when evicting pods\/"(.+?)" -n "(.+?)" \(.*?\): (.*)/;

/** Kubernetes, through the operator's own kubectl. A call that got no answer throws `Unreachable`. */
export class Kubectl {
  readonly #options: KubectlOptions;
  readonly #requestTimeoutMs: number;
  #identity: Promise<Identity> | undefined;
  #customResources: readonly string[] | undefined;
  #route: string | undefined;
  /** By route. */
  readonly #proxies = new Map<string | undefined, KubectlProxy>();

  constructor(options: KubectlOptions = {}) {
    this.#options = options;
    this.#requestTimeoutMs = options.requestTimeoutMs ?? 30 * SECOND;
  }

  /** Which cluster this is, from the kubeconfig alone. */
  identity(): Promise<Identity> {
    return (this.#identity ??= this.#readIdentity());
  }

  /** Sends later calls to another member's API, such as the near end of a tunnel. `undefined` goes back. */
  routeThrough(url: string | undefined): void {
    this.#route = url;
  }

  /** The certificate is checked for the new address itself, as it will be from then on. */
  async moveAddress(url: string): Promise<boolean> {
    const { context } = await this.identity();
    const cluster = clusterOf(await this.#readKubeconfig(), context);
    const probe = ['get', '--raw=/readyz', `--context=${context}`, `--server=${url}`, '--request-timeout=15s'];
    if ((await this.#start(probe, { timeoutMs: MINUTE })).code !== 0) return false;
    const { code, stderr } = await this.#start(['config', 'set-cluster', cluster, `--server=${url}`], {
      timeoutMs: MINUTE,
    });
    if (code !== 0) throw new Failure(`The kubeconfig could not be given the address ${url}: ${reasonIn(stderr)}`);
    this.#identity = this.#readIdentity(context);
    await this.#proxies.get(undefined)?.close();
    this.#proxies.delete(undefined);
    return true;
  }

  /** Ends our `kubectl proxy` now. It would end with this process anyway. */
  async close(): Promise<void> {
    const proxies = [...this.#proxies.values()];
    this.#proxies.clear();
    await Promise.all(proxies.map((proxy) => proxy.close()));
  }

  /** The body at an API path. */
  raw(path: string, limit: Limit = {}): Promise<string> {
    return this.#send('GET', path, undefined, limit);
  }

  /** The object at an API path. For many objects, pass `itemsOf(schema)`. */
  async read<Value>(path: string, schema: z.ZodType<Value>, limit: Limit = {}): Promise<Value> {
    return this.#parse(await this.#send('GET', path, undefined, limit), schema, path);
  }

  /** Returns if the answering server, or the one at `route`, says that it is ready. */
  async requireReady(route?: string): Promise<void> {
    const reply = (await this.#send('GET', '/readyz', undefined, { route })).trim();
    if (reply !== 'ok') throw noAnswer(route ?? (await this.#server()), '/readyz is not ok');
  }

  node(name: string): Promise<objects.KubeNode | undefined> {
    return unlessMissing(this.read(nodePath(name), objects.nodeSchema));
  }

  nodes(): Promise<objects.KubeNode[]> {
    return this.read('/api/v1/nodes', objects.itemsOf(objects.nodeSchema));
  }

  podsOn(node: string): Promise<objects.Pod[]> {
    return this.read(where('/api/v1/pods', `spec.nodeName=${node}`), objects.itemsOf(objects.podSchema));
  }

  nodeLease(name: string): Promise<objects.Lease | undefined> {
    const path = `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${encodeURIComponent(name)}`;
    return unlessMissing(this.read(path, objects.leaseSchema));
  }

  /** Oldest first. */
  async eventsOf(node: string): Promise<objects.KubeEvent[]> {
    const path = where('/api/v1/events', `involvedObject.kind=Node,involvedObject.name=${node}`);
    const events = await this.read(path, objects.itemsOf(objects.eventSchema));
    return events.sort((a, b) => a.time.localeCompare(b.time));
  }

  statsSummary(node: string): Promise<objects.StatsSummary> {
    return this.read(`${nodePath(node)}/proxy/stats/summary`, objects.statsSummarySchema);
  }

  configz(node: string, requestTimeoutMs?: number): Promise<objects.Configz> {
    return this.read(`${nodePath(node)}/proxy/configz`, objects.configzSchema, { requestTimeoutMs });
  }

  /** The names of the custom resources that we understand and that are installed. The answer is kept. */
  async customResources(): Promise<readonly string[]> {
    if (this.#customResources === undefined) {
      const known = [...ADDONS.flatMap((addon) => addon.resources), UPGRADE_PLANS];
      const found = await Promise.all(known.map(({ path }) => unlessMissing(this.raw(`${path}?limit=1`))));
      this.#customResources = known.filter((_, index) => found[index] !== undefined).map(({ name }) => name);
    }
    return this.#customResources;
  }

  /** A merge patch. With `metadata.resourceVersion` in it, it throws `Conflict` if the object has changed since. */
  async patch(
    kind: keyof typeof COLLECTIONS,
    name: string,
    mergePatch: object,
    { namespace }: { namespace?: string } = {},
  ): Promise<void> {
    const [api, plural] = COLLECTIONS[kind];
    const scope = namespace === undefined ? '' : `/namespaces/${encodeURIComponent(namespace)}`;
    await this.#send('PATCH', `${api}${scope}/${plural}/${encodeURIComponent(name)}${AS_OURSELVES}`, mergePatch);
  }

  /** Posts to the path of a collection. Throws `Conflict` if the object exists. */
  async create<Value>(path: string, object: object, schema: z.ZodType<Value>): Promise<Value> {
    return this.#parse(await this.#send('POST', path, object), schema, path);
  }

  /** Throws `Conflict` if the object's resourceVersion is old. */
  async replace<Value>(path: string, object: object, schema: z.ZodType<Value>, limit: Limit = {}): Promise<Value> {
    return this.#parse(await this.#send('PUT', path, object, limit), schema, path);
  }

  /** An object that is already gone is no error. Throws `Conflict` if a precondition fails. */
  async delete(path: string, preconditions: { uid?: string; resourceVersion?: string } = {}): Promise<void> {
    await unlessMissing(this.#send('DELETE', path, { apiVersion: 'v1', kind: 'DeleteOptions', preconditions }));
  }

  /**
   * Cordons the node, evicts its pods and waits until they are gone. Throws `DrainTimeout` at the limit, and
   * `EvictionDenied` if all that are left are pods that kubectl gave up on although a later try may work.
   */
  async evictPods(node: string, options: DrainOptions): Promise<void> {
    const { timeoutMs, gracePeriodSeconds, podSelector, force, signal, onHeld } = options;
    // To kubectl, a timeout of 0 means no limit.
    const seconds = Math.max(1, Math.ceil(timeoutMs / SECOND));
    const args = ['drain', node, '--ignore-daemonsets', '--delete-emptydir-data', `--timeout=${seconds}s`];
    if (gracePeriodSeconds !== undefined) args.push(`--grace-period=${gracePeriodSeconds}`);
    if (podSelector !== undefined) args.push(`--pod-selector=${podSelector}`);
    if (force) args.push('--force');
    args.push(`--request-timeout=${this.#requestTimeoutMs}ms`, ...(await this.#flags(this.#route)));
    const onLine = (line: string): void => {
      const [, pod, namespace, reason] = HELD_POD.exec(line) ?? [];
      if (reason !== undefined) onHeld?.(`${String(namespace)}/${String(pod)}`, reason);
    };
    const result = await this.#start(args, { timeoutMs: timeoutMs + this.#requestTimeoutMs, signal, onLine });
    if (result.code === 0) return;
    const { denials, isLate, otherErrors } = readDrainErrors(result.stderr);
    for (const { pod, reason } of denials) onHeld?.(pod, reason);
    if (otherErrors.length > 0) throw kubectlError(otherErrors.join('\n'), await this.#server());
    if (result.timedOut || isLate) throw new DrainTimeout(`${node} did not drain in ${formatDuration(timeoutMs)}`);
    if (denials.length === 0) throw kubectlError(result.stderr, await this.#server());
    throw new EvictionDenied(denials.map(({ pod, reason }) => `${pod}: ${reason}`).join('; '));
  }

  get #source(): string {
    return this.#options.kubeconfig ?? process.env.KUBECONFIG ?? '~/.kube/config';
  }

  async #readIdentity(context = this.#options.context): Promise<Identity> {
    return identityIn(await this.#readKubeconfig(), context, this.#source);
  }

  async #readKubeconfig(): Promise<unknown> {
    const { code, stdout, stderr } = await this.#start(['config', 'view', '--output=json'], { timeoutMs: MINUTE });
    if (code === 0) return JSON.parse(stdout);
    throw new UsageError(`The kubeconfig ${this.#source} cannot be read: ${reasonIn(stderr)}\n${KUBECONFIG_REMEDY}`);
  }

  async #send(
    method: ApiRequest['method'],
    path: string,
    body?: object,
    limit: Limit & { route?: string } = {},
  ): Promise<string> {
    const route = limit.route ?? this.#route;
    const server = route ?? (await this.identity()).server;
    const flags = await this.#flags(route);
    // Only some releases of kubectl put the path of an address such as Rancher's before a request's, so we always do.
    const { origin, pathname } = new URL(server);
    const prefix = pathname === '/' ? '' : pathname;
    let proxy = this.#proxies.get(route);
    if (!proxy || proxy.hasEnded) {
      proxy = new KubectlProxy([...this.#kubeconfigFlag(), ...flags, ...(prefix ? [`--server=${origin}`] : [])]);
      this.#proxies.set(route, proxy);
    }
    this.#options.onCommand?.(['kubernetes', method, `${origin}${prefix}${path}`]);
    const timeoutMs = limit.requestTimeoutMs ?? this.#requestTimeoutMs;
    const reply = await proxy.send({ method, path: prefix + path, body, timeoutMs }).catch((error: unknown) => {
      if (error instanceof Failure) throw error;
      const timedOut = error instanceof Error && error.name === 'AbortError';
      throw noAnswer(server, timedOut ? `still waiting after ${formatDuration(timeoutMs)}` : messageOf(error));
    });
    if (reply.status >= 300) throw apiError(reply, server);
    return reply.body;
  }

  async #server(): Promise<string> {
    return this.#route ?? (await this.identity()).server;
  }

  async #flags(route: string | undefined): Promise<string[]> {
    const { context } = await this.identity();
    // Every API server's certificate has the name "kubernetes", whatever address we reach it at.
    return [`--context=${context}`, ...(route ? [`--server=${route}`, '--tls-server-name=kubernetes'] : [])];
  }

  #kubeconfigFlag(): string[] {
    const { kubeconfig } = this.#options;
    return kubeconfig === undefined ? [] : [`--kubeconfig=${kubeconfig}`];
  }

  #start(args: readonly string[], options: ProgramOptions): Promise<ProgramResult> {
    const { onCommand } = this.#options;
    // A personal kuberc can change the defaults of flags, such as a drain's --disable-eviction.
    return runProgram('kubectl', [...args, ...this.#kubeconfigFlag()], {
      ...options,
      onCommand,
      env: { KUBERC: 'off' },
    });
  }

  #parse<Value>(body: string, schema: z.ZodType<Value>, what: string): Value {
    let reply: unknown;
    try {
      reply = JSON.parse(body);
    } catch {
      throw new Unreachable(`Kubernetes's reply to a request for ${what} was cut off, or is not JSON.`);
    }
    return validated(schema, reply, what);
  }
}

export async function unlessMissing<Value>(call: Promise<Value>): Promise<Value | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof NotFound) return undefined;
    throw error;
  }
}

function nodePath(name: string): string {
  return `/api/v1/nodes/${encodeURIComponent(name)}`;
}

function where(path: string, fields: string): string {
  return `${path}?fieldSelector=${encodeURIComponent(fields)}`;
}
