import { expect, test } from 'vitest';
import { expectCleanLedger } from '../support/lab.js';
import { create, PATIENTLY } from '../support/manifests.js';
import { expectExit, MARKER, nodeOf, serverOf } from '../support/resize.js';
import {
  askModuleForCax21,
  expectNothingOfOurs,
  labForTest,
  maintenanceSettings,
  nameOfNode,
  shutDown,
} from '../support/situations.js';
import { putStoredHolds, stored } from '../support/stored.js';

test('a node that version 0.1.0 left drained and off is finished, and its holds are let go', async () => {
  const lab = await labForTest({ layout: 'kube-hetzner', workers: 2 });
  const name = nameOfNode(lab, 'worker-nbg1/1');
  const { id } = await serverOf(lab, name);
  askModuleForCax21(lab, 'worker-nbg1');

  const marker = { ...stored('marker'), serverId: id };
  marker.before.bootId = (await nodeOf(lab, name)).status.nodeInfo.bootID;
  const history = stored('history');
  const otherId = (await serverOf(lab, nameOfNode(lab, 'worker-nbg1/0'))).id;
  history.data = { [otherId]: Object.values(history.data)[0] };
  await create(lab, [history]);
  await putStoredHolds(lab);
  await lab.kubectl(['annotate', 'node', name, `${MARKER}=${JSON.stringify(marker)}`]);
  await lab.kubectl(['drain', name, '--ignore-daemonsets', '--delete-emptydir-data', '--timeout=2m']);
  await expect.poll(async () => (await serverOf(lab, name)).volumes, PATIENTLY).toEqual([]);
  await shutDown(lab, name);

  expectExit(await lab.cli(['apply', name, '--yes']), 0);

  expect(await serverOf(lab, name)).toMatchObject({ server_type: { name: 'cax21' }, primary_disk_size: 80 });
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, cordons: 1 });
  await expectNothingOfOurs(lab);
  const settings = await maintenanceSettings(lab);
  expect([settings.kured, settings[name]]).toEqual([{}, { 'plan.upgrade.cattle.io/k3s-agent': '5f1c0a7e' }]);
  const { data } = JSON.parse(
    await lab.kubectl(['get', 'configmap', history.metadata.name, '-n=kube-system', '-o=json']),
  );
  expect(data).toMatchObject(history.data);
  expect(JSON.parse(data[id])).toMatchObject({ version: 1, from: 'cax11', to: 'cax21' });
});
