import { z } from 'zod';
import type { Action, Resource } from '../actions.js';
import { ApiError, invalidInput, parse } from '../errors.js';
import type { NewVolume, Volume } from '../events.js';
import type { Project, Server, StoredVolume } from '../project.js';
import { changeProtection, commonRoutes, idOrName, namedBody, verbRoutes, type Routes } from '../route.js';
import { locationView, requireLocation } from './catalog.js';

const MOST_PER_SERVER = 16;
const size = z.int().min(10).max(10_240);
const createBody = namedBody.extend({
  name: z.string().min(1).max(64),
  size,
  location: idOrName.optional(),
  server: z.number().optional(),
  format: z.string().optional(),
});

export function volumeRoutes(project: Project): Routes {
  const { actions, servers, volumes } = project;
  const attachAction = (volume: StoredVolume, server: Server): Action => {
    attach(project, volume, server);
    return actions.start('attach_volume', attachment(volume.id, server.id));
  };
  return {
    ...commonRoutes(project, volumes, {
      view,
      release: (volume) => {
        if (volume.server !== undefined) throw new ApiError('resource_in_use', 'volume is still attached to a server');
        project.events.emit('volume-deleted', describe(volume));
      },
    }),
    'POST /volumes': ({ body }) => {
      const wanted = parse(createBody, body);
      const server = wanted.server === undefined ? undefined : servers.require(wanted.server);
      if (server) actions.requireUnlocked(server.id);
      const location = server?.location.name ?? String(wanted.location);
      const volume = createVolume(project, { ...wanted, sizeGb: wanted.size, location }, wanted.format);
      const action = actions.done('create_volume', [{ id: volume.id, type: 'volume' }]);
      const next = server ? [attachAction(volume, server)] : [];
      return { volume: view(volume), action, next_actions: next };
    },
    ...verbRoutes(project, volumes, {
      attach: (volume, body) => {
        const server = servers.require(parse(z.object({ server: z.number() }), body).server);
        actions.requireUnlocked(server.id);
        return attachAction(volume, server);
      },
      detach: (volume) => {
        const { id, server } = volume;
        if (server === undefined) return actions.done('detach_volume', [{ id, type: 'volume' }]);
        actions.requireUnlocked(server);
        detach(project, volume);
        return actions.start('detach_volume', attachment(id, server));
      },
      resize: (volume, body) => {
        const wanted = parse(z.object({ size }), body).size;
        if (wanted < volume.sizeGb) throw invalidInput('size', 'a volume cannot shrink');
        volume.sizeGb = wanted;
        return actions.start('resize_volume', [{ id: volume.id, type: 'volume' }]);
      },
      change_protection: changeProtection(project, 'volume'),
    }),
  };
}

export function createVolume(project: Project, wanted: NewVolume, format?: string): StoredVolume {
  const volume = project.volumes.add({
    ...project.newEntity(wanted.name, wanted.labels),
    sizeGb: wanted.sizeGb,
    location: requireLocation(wanted.location),
    format: format ?? null,
    protection: { delete: false },
  });
  project.events.emit('volume-created', describe(volume));
  return volume;
}

export function attach(project: Project, volume: StoredVolume, server: Server): void {
  if (volume.server !== undefined) throw new ApiError('service_error', 'volume is already attached to a server');
  if (volume.location !== server.location) throw invalidInput('server', 'must be in the location of the volume');
  if (volumesOf(project, server.id).length >= MOST_PER_SERVER) {
    throw new ApiError('service_error', `a server can have at most ${MOST_PER_SERVER} volumes`);
  }
  volume.server = server.id;
  project.events.emit('volume-attached', describe(volume), server.machine);
}

export function detach(project: Project, volume: StoredVolume): void {
  if (volume.server === undefined) return;
  const { machine } = project.servers.require(volume.server);
  volume.server = undefined;
  project.events.emit('volume-detached', describe(volume), machine);
}

export function volumesOf(project: Project, serverId: number): StoredVolume[] {
  return project.volumes.list().filter(({ server }) => server === serverId);
}

export function describe({ id, name, sizeGb, location, labels, server }: StoredVolume): Volume {
  return { id, name, sizeGb, location: location.name, labels, serverId: server };
}

function attachment(volumeId: number, serverId: number): Resource[] {
  return [
    { id: volumeId, type: 'volume' },
    { id: serverId, type: 'server' },
  ];
}

function view({ sizeGb, server, location, ...fields }: StoredVolume): object {
  return {
    ...fields,
    size: sizeGb,
    server: server ?? null,
    location: locationView(location),
    linux_device: `/dev/disk/by-id/scsi-0HC_Volume_${fields.id}`,
    status: 'available',
  };
}
