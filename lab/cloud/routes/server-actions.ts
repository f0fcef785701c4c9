import { z } from 'zod';
import type { Action } from '../actions.js';
import { ApiError, parse } from '../errors.js';
import { changeType, powerOff, powerOn, reset, shutDown } from '../power.js';
import type { PrivateNet, Project, Server } from '../project.js';
import { changeProtection, idOrName, verbRoutes, type Routes } from '../route.js';
import { newPrivateNet } from './networks.js';
import { requireRoomInGroup } from './placement-groups.js';

const networkBody = z.object({ network: z.number() });
const attachBody = networkBody.extend({
  ip: z.ipv4().optional(),
  ip_range: z.cidrv4().optional(),
  alias_ips: z.array(z.ipv4()).optional(),
});

export function serverActionRoutes(project: Project): Routes {
  const set = (server: Server, command: string, fields: Partial<Server>): Action => {
    Object.assign(server, fields);
    return project.actions.start(command, [{ id: server.id, type: 'server' }]);
  };
  const rewire = (server: Server, command: string, privateNets: PrivateNet[]): Action => {
    const action = set(server, command, { privateNets });
    server.machine.privateIp = privateNets[0]?.ip;
    project.events.emit('network-changed', server.machine);
    return action;
  };

  return verbRoutes(project, project.servers, {
    shutdown: (server) => shutDown(project, server),
    poweron: (server) => powerOn(project, server),
    poweroff: (server) => powerOff(project, server),
    reset: (server) => reset(project, server),
    change_type: (server, body) => {
      const wanted = parse(z.object({ server_type: idOrName, upgrade_disk: z.boolean() }), body);
      return changeType(project, server, wanted.server_type, wanted.upgrade_disk);
    },
    change_protection: changeProtection(project, 'server'),
    enable_backup: (server) => set(server, 'enable_backup', { backups: true }),
    disable_backup: (server) => set(server, 'disable_backup', { backups: false }),
    enable_rescue: (server) => set(server, 'enable_rescue', { rescue: true }),
    disable_rescue: (server) => set(server, 'disable_rescue', { rescue: false }),
    attach_iso: (server, body) =>
      set(server, 'attach_iso', { iso: String(parse(z.object({ iso: idOrName }), body).iso) }),
    detach_iso: (server) => set(server, 'detach_iso', { iso: undefined }),

    attach_to_network: (server, body) => {
      const wanted = parse(attachBody, body);
      if (server.privateNets.some(({ network }) => network === wanted.network)) {
        throw new ApiError('server_already_attached', 'server is already attached to the network');
      }
      return rewire(server, 'attach_to_network', [...server.privateNets, newPrivateNet(project, server.id, wanted)]);
    },
    detach_from_network: (server, body) => {
      const leaving = requireAttachment(server, body);
      const staying = server.privateNets.filter((net) => net !== leaving);
      return rewire(server, 'detach_from_network', staying);
    },
    change_alias_ips: (server, body) => {
      requireAttachment(server, body).alias_ips = parse(attachBody, body).alias_ips ?? [];
      return set(server, 'change_alias_ips', {});
    },

    add_to_placement_group: (server, body) => {
      const placementGroup = parse(z.object({ placement_group: z.number() }), body).placement_group;
      if (server.machine.powered) throw new ApiError('server_not_stopped', 'server must be stopped');
      if (server.placementGroup !== undefined) {
        throw new ApiError('already_in_placement_group', 'server is already in a placement group');
      }
      requireRoomInGroup(project, placementGroup);
      return set(server, 'add_to_placement_group', { placementGroup });
    },
    remove_from_placement_group: (server) => set(server, 'remove_from_placement_group', { placementGroup: undefined }),
  });
}

function requireAttachment(server: Server, body: unknown): PrivateNet {
  const wanted = parse(networkBody, body).network;
  const attachment = server.privateNets.find(({ network }) => network === wanted);
  if (!attachment) throw new ApiError('server_not_attached_to_network', 'server is not attached to the network');
  return attachment;
}
