import { tolerate, type Accepted, type Client } from '../client.js';
import { updateNameAndLabels, type Labels, type Named, type Resource } from '../resource.js';

interface VolumeState extends Named {
  readonly size: number;
  readonly location: string | null;
  readonly server_id: number | null;
  readonly format: string | null;
  readonly delete_protection: boolean | null;
}

interface LiveVolume {
  readonly id: number;
  readonly name: string;
  readonly labels: Labels;
  readonly size: number;
  readonly server: number | null;
  readonly linux_device: string;
  readonly location: { name: string };
  readonly protection: { delete: boolean };
}

export const volume: Resource<VolumeState> = {
  defaults: { delete_protection: false },
  replacedBy: ['location'],
  async create(client, { name, labels, size, location, server_id: server, format, delete_protection }, exists) {
    const body = { name, labels, size, location, server, format };
    const reply = await client.retry(['locked'], () =>
      client.send<Accepted & { volume: LiveVolume }>('POST', '/volumes', body),
    );
    exists(reply.volume.id);
    await client.wait(reply);
    if (delete_protection) await client.act(`/volumes/${reply.volume.id}/actions/change_protection`, { delete: true });
  },
  async read(client, { id }) {
    const live = await client.get<LiveVolume>('volume', id);
    if (!live) return undefined;
    const { name, labels, size, linux_device, location, protection, server } = live;
    return {
      name,
      labels,
      size,
      linux_device,
      location: location.name,
      delete_protection: protection.delete,
      ...(server !== null && { server_id: server }),
    };
  },
  async update(client, change) {
    const { id, server_id: server, size, delete_protection } = change.planned;
    const path = `/volumes/${id}`;
    await updateNameAndLabels(client, path, change);
    if (change.changed('server_id')) {
      await detach(client, id);
      if (server) await client.actPatiently(`${path}/actions/attach`, { server });
    }
    if (change.changed('size')) await client.act(`${path}/actions/resize`, { size });
    if (change.changed('delete_protection')) {
      await client.act(`${path}/actions/change_protection`, { delete: delete_protection });
    }
  },
  async delete(client, { id }) {
    await detach(client, id);
    const deleted = client.retry(['locked'], () => client.send('DELETE', `/volumes/${id}`));
    await tolerate('not_found', deleted);
  },
};

export const volumeAttachment: Resource<{ id: string; volume_id: number; server_id: number }> = {
  replacedBy: ['automount', 'server_id', 'volume_id'],
  async create(client, { volume_id: id, server_id: server }, exists) {
    await client.actPatiently(`/volumes/${id}/actions/attach`, { server });
    exists(id);
  },
  async read(client, { id }) {
    const server = (await client.get<LiveVolume>('volume', id))?.server;
    return server ? { volume_id: id, server_id: server } : undefined;
  },
  delete: (client, { id }) => detach(client, id),
};

async function detach(client: Client, id: string): Promise<void> {
  if ((await client.get<LiveVolume>('volume', id))?.server) await client.actPatiently(`/volumes/${id}/actions/detach`);
}
