// Writes JSON Schemas of the two YAML files, for editors. Rules that only code can check, such as that no two nodes
// share an address, are not in the schemas, so a command may still refuse a file that passes them.
import { mkdirSync, writeFileSync } from 'node:fs';
import { z } from 'zod';
import { CLUSTER_FILE, clusterSchema } from '../../model/cluster/config.js';
import { serverType } from '../../model/cluster/fields.js';
import { SERVER_TYPES } from '../../model/hetzner/server-types.js';
import { SETTINGS_FILE, settingsSchema } from '../../model/settings/settings.js';

const DIRECTORY = new URL('../../schemas/', import.meta.url);

// Editors offer examples as completions.
z.globalRegistry.add(serverType, { ...serverType.meta(), examples: SERVER_TYPES.map(({ name }) => name) });

mkdirSync(DIRECTORY, { recursive: true });
write(CLUSTER_FILE, clusterSchema);
write(SETTINGS_FILE, settingsSchema);

function write(title: string, schema: z.ZodType): void {
  // The input form: a key with a default may be left out, and a duration is still text.
  const json = { title, ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }) };
  writeFileSync(new URL(title.replace(/yaml$/, 'json'), DIRECTORY), `${JSON.stringify(json, null, 2)}\n`);
}
