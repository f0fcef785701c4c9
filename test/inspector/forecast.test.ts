import { expect, test } from 'vitest';
import { withoutAwaitedValues } from '../../inspector/forecast.js';
import { plannedServers, readPlan } from '../../inspector/index.js';
import { entry, type Json, planOf, server } from '../support/plans.js';

const RESIZE = server('hcloud_server.first', ['update'], {}, { server_type: 'cax41' });
const READ = entry('data.cloudinit_config.a', ['read'], {}, { action_reason: 'read_because_dependency_pending' });

function replaced(after: Json, ...paths: string[]): Json {
  const found = server('hcloud_server.joiner', ['delete', 'create'], {}, after);
  Object.assign(found.change, { after_unknown: { id: true, user_data: true }, replace_paths: paths.map((p) => [p]) });
  return found;
}

test.each([
  ['is only resized', [RESIZE, READ, replaced({ server_type: 'cax41' }, 'user_data')], 'update'],
  ['is left alone', [RESIZE, READ, replaced({}, 'user_data')], 'no-op'],
  [
    'is replaced if a known value forces that',
    [RESIZE, READ, replaced({ image: 'b' }, 'user_data', 'image')],
    'replace',
  ],
  ['is replaced if it is tainted', [RESIZE, READ, replaced({})], 'replace'],
  ['is replaced if no read is put off', [RESIZE, replaced({}, 'user_data')], 'replace'],
  ['is replaced if no resize is pending', [READ, replaced({}, 'user_data')], 'replace'],
])('a server whose user_data is unknown %s', (_, changes, action) => {
  const plan = withoutAwaitedValues(readPlan(JSON.stringify(planOf(...changes))));
  expect(plannedServers(plan).at(-1)?.action).toBe(action);
});
