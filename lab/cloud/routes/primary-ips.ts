import { z } from 'zod';
import { ApiError, parse } from '../errors.js';
import type { PrimaryIp, Project, Server } from '../project.js';
import { commonRoutes, verbRoutes, type Routes } from '../route.js';
import { locationView } from './catalog.js';

/** Only the routes that the provider calls when a server's `public_net` changes. */
export function primaryIpRoutes(project: Project): Routes {
  const stopped = (id: number): Server => {
    const server = project.servers.require(id);
    if (server.machine.powered) throw new ApiError('server_not_stopped', 'server must be stopped');
    return server;
  };
  return {
    ...commonRoutes(project, project.primaryIps, {
      view,
      release: (ip) => ip.server !== undefined && stopped(ip.server),
    }),
    'POST /primary_ips': ({ body }) => {
      const wanted = parse(z.object({ type: z.enum(['ipv4', 'ipv6']), assignee_id: z.number() }), body);
      const server = stopped(wanted.assignee_id);
      if (primaryIpOf(project, server.id, wanted.type)) {
        throw new ApiError('service_error', `server already has an ${wanted.type} address`);
      }
      const ip = project.newPrimaryIp(wanted.type, server.location);
      ip.server = server.id;
      const action = project.actions.done('create_primary_ip', [{ id: ip.id, type: 'primary_ip' }]);
      return { primary_ip: view(ip), action };
    },
    ...verbRoutes(project, project.primaryIps, {
      unassign: (ip) => {
        if (ip.server !== undefined) stopped(ip.server);
        ip.server = undefined;
        return project.actions.done('unassign_primary_ip', [{ id: ip.id, type: 'primary_ip' }]);
      },
    }),
  };
}

export function primaryIpOf(project: Project, serverId: number, type: PrimaryIp['type']): PrimaryIp | undefined {
  return project.primaryIps.list().find((ip) => ip.server === serverId && ip.type === type);
}

function view({ server, location, ...fields }: PrimaryIp): object {
  return {
    ...fields,
    location: locationView(location),
    assignee_id: server ?? null,
    assignee_type: 'server',
    auto_delete: true,
    blocked: false,
    dns_ptr: [],
    protection: { delete: false },
  };
}
