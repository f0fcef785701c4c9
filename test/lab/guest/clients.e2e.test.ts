import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { takeBackup } from '../../../clients/guest/backup.js';
import { growStorage } from '../../../clients/guest/grow.js';
import { K3sService } from '../../../clients/guest/k3s-service.js';
import { readK3sSetup } from '../../../clients/guest/k3s-setup.js';
import { measureGuest } from '../../../clients/guest/measure.js';
import { checkHardware, checkStorage } from '../../../model/guest/growth.js';
import { bootedGuest, CAX21, KEY } from '../../support/guest.js';
import { openPool, useHome } from '../../support/ssh.js';

describe("the product's clients on a guest whose connections keep dropping", () => {
  it.each([
    { user: 'root', os: undefined, config: { 'cluster-init': true }, datastore: 'etcd' },
    { user: 'ops', os: 'microos', config: {}, datastore: 'sqlite' },
  ] as const)('back it up, and grow its disk, as $user with $datastore', async ({ user, os, config, datastore }) => {
    const identityFile = useHome().write('key', KEY.privateKey);
    const { guest, faults, runtime, outside, resize } = await bootedGuest({ os, config });
    const { pool } = openPool({ user, identityFile, port: guest.sshPort });
    const host = pool.host({ name: 'node-0', ipv4: '127.0.0.1' });
    faults.turnOn('ssh-drops');
    faults.turnOn('partition-not-grown');

    expect(await readK3sSetup(host)).toMatchObject({ role: 'server', datastore, staticPolicies: [] });
    const backup = await takeBackup(host, { namePrefix: 'pre', localDirectory: join(outside, 'backups') });
    expect(backup.kind).toBe(datastore);

    await resize(CAX21);
    const lagging = async () => {
      const facts = await measureGuest(host);
      return [...checkHardware(facts, CAX21), ...checkStorage(facts, 80)].flatMap(({ ok, layer }) => (ok ? [] : layer));
    };
    expect(await lagging()).toEqual(['partition']);
    await growStorage(host, await measureGuest(host));
    expect(await lagging()).toEqual([]);
    await new K3sService(host, 'server').restartService();
    expect(runtime.starts.at(-1)?.storageBytes).toBe((await measureGuest(host)).filesystem.bytes);
  });
});
