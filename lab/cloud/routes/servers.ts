import { z } from 'zod';
import { Machine } from '../../machine.js';
import { DISK_LABEL, IMAGES, named } from '../catalog.js';
import { ApiError, invalidInput, parse } from '../errors.js';
import { change, hardwareOf, requireOnSale, requireType, statusOf } from '../power.js';
import type { PrimaryIp, Project, Server } from '../project.js';
import { commonRoutes, idOrName, namedBody, requireDeletable, type Routes } from '../route.js';
import { imageView, locationView, requireLocation, serverTypeView } from './catalog.js';
import { firewallsOf, forgetServer } from './firewalls.js';
import { floatingIpsOf } from './floating-ips.js';
import { newPrivateNet } from './networks.js';
import { placementGroupView, requireRoomInGroup } from './placement-groups.js';
import { primaryIpOf } from './primary-ips.js';
import { detach, volumesOf } from './volumes.js';

const hostName = z.hostname().max(63);

const createBody = namedBody.extend({
  name: hostName,
  server_type: idOrName,
  image: idOrName,
  location: idOrName.default('fsn1'),
  start_after_create: z.boolean().default(true),
  user_data: z
    .string()
    .refine((text) => Buffer.byteLength(text) <= 32 * 1024, 'must be at most 32 KiB')
    .default(''),
  ssh_keys: z.array(idOrName).default([]),
  networks: z.array(z.number()).default([]),
  firewalls: z
    .array(z.object({ firewall: z.number() }))
    .max(5)
    .default([]),
  placement_group: z.number().optional(),
  public_net: z.object({ enable_ipv4: z.boolean().default(true), enable_ipv6: z.boolean().default(true) }).prefault({}),
});

export function serverRoutes(project: Project): Routes {
  return {
    ...commonRoutes(project, project.servers, {
      view: (server) => serverView(project, server),
      update: (_server, body) => parse(z.object({ name: hostName.optional() }), body),
    }),
    'POST /servers': ({ body }) => create(project, parse(createBody, body)),
    'DELETE /servers/{id}': ({ id }) => remove(project, project.servers.require(id)),
  };
}

function create(project: Project, body: z.infer<typeof createBody>): object {
  project.servers.requireFreeName(body.name);
  if (project.servers.size >= (project.serverQuota ?? Infinity)) {
    throw new ApiError('resource_limit_exceeded', 'server limit reached', { limits: [{ name: 'server_limit' }] });
  }
  const type = requireType(body.server_type, project.types);
  const location = requireLocation(body.location);
  requireOnSale(project, type, location.name);
  const fitting = IMAGES.filter(({ architecture }) => architecture === type.architecture);
  const image = named(fitting, body.image);
  if (!image) throw invalidInput('image', `no such image for the architecture ${type.architecture}`);
  const sshPublicKeys = body.ssh_keys.map((wanted) => {
    const key = named(project.sshKeys.list(), wanted);
    if (!key) throw invalidInput('ssh_keys', `unknown SSH key '${wanted}'`);
    return key.publicKey;
  });
  const firewalls = body.firewalls.map(({ firewall }) => project.firewalls.require(firewall));
  if (body.placement_group !== undefined) requireRoomInGroup(project, body.placement_group);

  const entity = project.newEntity(body.name, body.labels);
  const { id, name, labels } = entity;
  const privateNets = body.networks.map((network) => newPrivateNet(project, id, { network }));
  const ipv4 = body.public_net.enable_ipv4 ? project.newPrimaryIp('ipv4', location) : undefined;
  const ipv6 = body.public_net.enable_ipv6 ? project.newPrimaryIp('ipv6', location) : undefined;
  for (const ip of [ipv4, ipv6]) if (ip) ip.server = id;
  for (const firewall of firewalls) firewall.targets.push({ type: 'server', server: { id } });

  const machine = new Machine(
    { id, name, labels, location: location.name, userData: body.user_data, sshPublicKeys, publicIp: ipv4?.ip },
    hardwareOf(type, Number(labels[DISK_LABEL]) || type.diskGb),
  );
  machine.privateIp = privateNets[0]?.ip;
  const server = project.servers.add({
    ...entity,
    machine,
    type,
    location,
    image,
    privateNets,
    placementGroup: body.placement_group,
    protection: { delete: false, rebuild: false },
    backups: false,
    rescue: false,
  });
  const action = change(project, server, { command: 'create_server', transition: 'initializing' }, () => {
    if (body.start_after_create) machine.powerOn();
    return undefined;
  });
  project.events.emit('machine-created', machine);
  return { server: serverView(project, server), action, next_actions: [], root_password: null };
}

function remove(project: Project, server: Server): object {
  requireDeletable(project, server);
  server.machine.powerOff('hard');
  const action = change(project, server, { command: 'delete_server', transition: 'deleting' }, () => {
    for (const volume of volumesOf(project, server.id)) detach(project, volume);
    for (const ip of project.primaryIps.list()) if (ip.server === server.id) project.primaryIps.delete(ip.id);
    for (const ip of floatingIpsOf(project, server.id)) ip.server = undefined;
    forgetServer(project, server.id);
    project.servers.delete(server.id);
    project.events.emit('machine-deleted', server.machine);
    return undefined;
  });
  return { action };
}

/** There is no `datacenter`: the API dropped it in July 2026. */
function serverView(project: Project, server: Server): object {
  const { id, name, labels, created, protection } = server;
  const address = (ip: PrimaryIp | undefined, pointer: unknown): object | null =>
    ip ? { id: ip.id, ip: ip.ip, blocked: false, dns_ptr: pointer } : null;
  const group = project.placementGroups.get(server.placementGroup ?? 0);
  return {
    id,
    name,
    labels,
    created,
    protection,
    status: statusOf(server),
    locked: project.actions.isLocked(id),
    server_type: serverTypeView(project, server.type),
    primary_disk_size: server.machine.hardware.diskGb,
    location: locationView(server.location),
    image: imageView(server.image),
    public_net: {
      ipv4: address(primaryIpOf(project, id, 'ipv4'), `${name}.invalid`),
      ipv6: address(primaryIpOf(project, id, 'ipv6'), []),
      floating_ips: floatingIpsOf(project, id).map((ip) => ip.id),
      firewalls: firewallsOf(project, server).map((firewall) => ({ id: firewall.id, status: 'applied' })),
    },
    private_net: server.privateNets,
    volumes: volumesOf(project, id).map((volume) => volume.id),
    load_balancers: [],
    placement_group: group ? placementGroupView(project, group) : null,
    iso: server.iso === undefined ? null : isoView(server.iso),
    rescue_enabled: server.rescue,
    backup_window: server.backups ? '22-02' : null,
    included_traffic: 20 * 2 ** 40,
    ingoing_traffic: 0,
    outgoing_traffic: 0,
  };
}

function isoView(name: string): object {
  return { id: 1, name, description: name, type: 'public', deprecation: null, architecture: null };
}
