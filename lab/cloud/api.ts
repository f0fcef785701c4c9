import { randomBytes } from 'node:crypto';
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { Budget } from './budget.js';
import { ApiError } from './errors.js';
import { Flakiness } from './flakiness.js';
import type { Project } from './project.js';
import type { Routes } from './route.js';
import { actionRoutes } from './routes/actions.js';
import { catalogRoutes } from './routes/catalog.js';
import { firewallRoutes } from './routes/firewalls.js';
import { floatingIpRoutes } from './routes/floating-ips.js';
import { metricRoutes } from './routes/metrics.js';
import { networkRoutes } from './routes/networks.js';
import { placementGroupRoutes } from './routes/placement-groups.js';
import { primaryIpRoutes } from './routes/primary-ips.js';
import { serverActionRoutes } from './routes/server-actions.js';
import { serverRoutes } from './routes/servers.js';
import { sshKeyRoutes } from './routes/ssh-keys.js';
import { volumeRoutes } from './routes/volumes.js';

interface Reply {
  /** 0 cuts the connection. */
  readonly status: number;
  readonly body?: object | string;
}

/** The HTTP side of the project: token, budget and faults first, then the route. */
export function api(project: Project, token: string): RequestListener {
  const { faults } = project;
  const routes = allRoutes(project);
  const budget = new Budget(faults);
  let flakiness = new Flakiness();

  const answer = ({ method = '', url = '', headers }: IncomingMessage, body: string): Reply => {
    if (headers.authorization !== `Bearer ${token}`) throw new ApiError('unauthorized', 'unable to authenticate');
    if (!budget.take()) throw new ApiError('rate_limit_exceeded', 'limit of 3600 requests per hour reached');
    if (method !== 'GET' && faults.isOn('read-only-token')) {
      throw new ApiError('token_readonly', 'the token is only allowed to perform GET requests');
    }
    const carryOut = (): Reply => orRefusal(() => dispatch(routes, method, url, body));
    if (!faults.isOn('api-flaky')) return carryOut();

    const mishap = flakiness.next(method, url, headers['user-agent'] ?? '');
    if (mishap instanceof ApiError) throw mishap;
    if (mishap === 'bad-gateway') return { status: 502, body: '<html><h1>502 Bad Gateway</h1></html>' };
    const reply = carryOut();
    return mishap === 'lost-reply' ? { status: 0 } : reply;
  };
  faults.on('change', () => {
    if (!faults.isOn('api-flaky')) flakiness = new Flakiness();
  });

  return (request, response) => {
    text(request).then(
      (body) => {
        const reply = orRefusal(() => answer(request, body));
        send(response, reply, budget.headers());
        const path = (request.url ?? '').replace(/^\/v1|\?.*/g, '');
        project.events.emit('request', { method: request.method ?? '', path, status: reply.status });
      },
      // The client closed the connection before it had sent the whole request.
      () => response.destroy(),
    );
  };
}

function allRoutes(project: Project): Routes {
  return {
    ...actionRoutes(project),
    ...catalogRoutes(project),
    ...firewallRoutes(project),
    ...floatingIpRoutes(project),
    ...metricRoutes(project),
    ...networkRoutes(project),
    ...placementGroupRoutes(project),
    ...primaryIpRoutes(project),
    ...serverRoutes(project),
    ...serverActionRoutes(project),
    ...sshKeyRoutes(project),
    ...volumeRoutes(project),
  };
}

function dispatch(routes: Routes, method: string, url: string, body: string): Reply {
  const { pathname, searchParams } = new URL(url, 'http://127.0.0.1');
  const id = /\/(\d+)(?=\/|$)/;
  const pattern = /^\/v1(\/.*)/.exec(pathname)?.[1]?.replace(id, '/{id}') ?? '';
  const handler = routes[`${method} ${pattern}`];
  if (!handler) {
    const known = Object.keys(routes).some((route) => route.endsWith(` ${pattern}`));
    throw known ? new ApiError('method_not_allowed', 'method not allowed') : new ApiError('not_found', 'not found');
  }
  const reply = handler({ id: Number(id.exec(pathname)?.[1]), query: searchParams, body: parseJson(body) });
  return reply ? { status: method === 'POST' ? 201 : 200, body: reply } : { status: 204 };
}

function parseJson(body: string): unknown {
  try {
    return body === '' ? {} : JSON.parse(body);
  } catch {
    throw new ApiError('json_error', 'invalid JSON');
  }
}

function orRefusal(attempt: () => Reply): Reply {
  try {
    return attempt();
  } catch (error) {
    const { status, code, message, details } =
      error instanceof ApiError ? error : new ApiError('server_error', `the lab failed: ${String(error)}`);
    return { status, body: { error: { code, message, details } } };
  }
}

function send(response: ServerResponse, { status, body }: Reply, headers: Record<string, number>): void {
  if (status === 0) {
    response.destroy();
    return;
  }
  response.writeHead(status, {
    ...headers,
    ...(body && { 'Content-Type': typeof body === 'string' ? 'text/html' : 'application/json' }),
    'X-Correlation-Id': randomBytes(8).toString('hex'),
  });
  response.end(typeof body === 'object' ? JSON.stringify(body) : body);
}
