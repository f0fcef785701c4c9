import { expect, test } from 'vitest';
import { parseCluster } from '../../../model/cluster/config.js';
import { location } from '../../../model/cluster/fields.js';
import { accessFiles, newCluster } from '../../../model/cluster/starter.js';
import { wantedBy } from '../../../model/kubelet/section.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import { suggestedSettings } from '../../../model/sizing/reservations.js';

test.each(location.options)('the starter cluster in %s is valid, with its firewall example too', (place) => {
  const text = newCluster('prod', place).replace(/^# (firewall| {2}\w+From):/gm, '$1:');
  expect(parseCluster(text)).toMatchObject({ location: place, firewall: { sshFrom: ['203.0.113.7/32'] } });
});

test('rescale.yaml is written only with what was set', () => {
  expect(accessFiles(settingsSchema.parse({ ssh: { nodes: {} } }), '/home/ops')).toEqual([]);
  const [file] = accessFiles(settingsSchema.parse({ ssh: { user: 'ops' }, terraform: { dir: 'old' } }), '/home/ops');
  expect(file?.content).toMatch(/^# yaml-language-server: .*\nssh:\n {2}user: ops\n$/);
});

test("rescale.yaml names no one's home directory", () => {
  const settings = settingsSchema.parse({
    ssh: { identityFile: '/home/ops/.ssh/key', configFile: '/home/ops2/config' },
  });
  expect(accessFiles(settings, '/home/ops')[0]?.content).toContain('~/.ssh/key\n  configFile: /home/ops2/config');
});

test.each([
  ['nbg1', 4],
  ['ash', 8],
])('in %s, each role gets the reservations that recommend suggests for %i GB', (place, memoryGb) => {
  const { kubelet } = parseCluster(newCluster('prod', place));
  for (const role of ['worker', 'control-plane'] as const) {
    expect(wantedBy(kubelet!, role)).toEqual(wantedBy(suggestedSettings(role, memoryGb)));
  }
});
