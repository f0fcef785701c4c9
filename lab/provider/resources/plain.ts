import { tolerate } from '../client.js';
import { updateNameAndLabels, type Named, type Resource } from '../resource.js';
import type { Values } from '../values.js';

export const sshKey = { ...plain('ssh_key', 'public_key', ['public_key']), defaults: { labels: {} } };
export const placementGroup = plain('placement_group', 'type', []);

/** A resource whose attributes have the API's own names, and which has one input besides its name and labels. */
function plain(kind: string, input: string, replacedBy: string[]): Resource<Named & Values> {
  return {
    replacedBy,
    async create(client, config, exists) {
      const body = { name: config.name, labels: config.labels, [input]: config[input] };
      const reply = await client.send<Record<string, { id: number }>>('POST', `/${kind}s`, body);
      exists(Number(reply[kind]?.id));
    },
    read: (client, { id }) => client.get<Values>(kind, id),
    update: (client, change) => updateNameAndLabels(client, `/${kind}s/${change.prior.id}`, change),
    async delete(client, { id }) {
      await tolerate('not_found', client.send('DELETE', `/${kind}s/${id}`));
    },
  };
}
