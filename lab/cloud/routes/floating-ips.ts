import { z } from 'zod';
import type { Action, Resource } from '../actions.js';
import { ApiError, invalidInput, parse } from '../errors.js';
import type { FloatingIp, Project } from '../project.js';
import { commonRoutes, idOrName, namedBody, verbRoutes, type Routes } from '../route.js';
import { locationView, requireLocation } from './catalog.js';

const createBody = namedBody.partial({ name: true }).extend({
  type: z.enum(['ipv4', 'ipv6']),
  server: z.number().nullish(),
  home_location: idOrName.optional(),
  description: z.string().nullable().default(null),
});

/** Unlike a primary IP, a floating IP can come and go while its server runs. */
export function floatingIpRoutes(project: Project): Routes {
  return {
    ...commonRoutes(project, project.floatingIps, {
      view,
      release: (ip) => {
        if (ip.server !== undefined) throw new ApiError('must_be_unassigned', 'the floating IP is still assigned');
      },
    }),
    'POST /floating_ips': ({ body }) => create(project, parse(createBody, body)),
    ...verbRoutes(project, project.floatingIps, {
      assign: (ip, body) => assign(project, ip, parse(z.object({ server: z.number() }), body).server),
      unassign: (ip) => {
        const action = project.actions.done('unassign_floating_ip', resourcesOf(ip));
        ip.server = undefined;
        return action;
      },
    }),
  };
}

export function floatingIpsOf(project: Project, serverId: number): FloatingIp[] {
  return project.floatingIps.list().filter((ip) => ip.server === serverId);
}

function create(project: Project, body: z.infer<typeof createBody>): object {
  const { type, description, labels } = body;
  const server = typeof body.server === 'number' ? project.servers.require(body.server) : undefined;
  const home = body.home_location === undefined ? server?.location : requireLocation(body.home_location);
  if (!home) throw invalidInput('home_location', 'either home_location or server is required');
  if (server) project.actions.requireUnlocked(server.id);
  const address = project.newAddress(type);
  const entity = project.newEntity(body.name ?? address, labels);
  const ip = project.floatingIps.add({ ...entity, type, ip: address, home, description });
  const action = server && assign(project, ip, server.id);
  return { floating_ip: view(ip), action };
}

function assign(project: Project, ip: FloatingIp, serverId: number): Action {
  project.servers.require(serverId);
  project.actions.requireUnlocked(serverId);
  ip.server = serverId;
  return project.actions.done('assign_floating_ip', resourcesOf(ip));
}

function resourcesOf({ id, server }: FloatingIp): Resource[] {
  return [{ id, type: 'floating_ip' }, ...(server === undefined ? [] : [{ id: server, type: 'server' }])];
}

function view({ server, home, ...fields }: FloatingIp): object {
  return {
    ...fields,
    server: server ?? null,
    home_location: locationView(home),
    blocked: false,
    dns_ptr: [],
    protection: { delete: false },
  };
}
