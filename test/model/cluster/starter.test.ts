import { expect, test } from 'vitest';
import { parseCluster } from '../../../model/cluster/config.js';
import { location } from '../../../model/cluster/fields.js';
import { accessFiles, newCluster } from '../../../model/cluster/starter.js';
import { settingsSchema } from '../../../model/settings/settings.js';

test.each(location.options)('the starter cluster in %s is valid, with its firewall example too', (place) => {
  const text = newCluster('prod', place).replace(/^# (firewall| {2}\w+From):/gm, '$1:');
  expect(parseCluster(text)).toMatchObject({ location: place, firewall: { sshFrom: ['203.0.113.7/32'] } });
});

test('rescale.yaml is written only with what was set', () => {
  expect(accessFiles(settingsSchema.parse({ ssh: { nodes: {} } }))).toEqual([]);
  const [file] = accessFiles(settingsSchema.parse({ ssh: { user: 'ops' }, terraform: { dir: 'old' } }));
  expect(file?.content).toMatch(/^# yaml-language-server: .*\nssh:\n {2}user: ops\n$/);
});
