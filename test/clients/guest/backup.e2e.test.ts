import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { takeBackup } from '../../../clients/guest/backup.js';
import { K3sService } from '../../../clients/guest/k3s-service.js';
import { saveSnapshot, snapshotRoom } from '../../../clients/guest/snapshots.js';
import { ConnectionLost } from '../../../clients/ssh/remote-host.js';
import { scratchDirectory } from '../../support/command.js';
import { answering, labNode } from '../../support/lab-node.js';

const ETCD = { token: 'secret', 'cluster-init': true };
const options = () => ({ namePrefix: 'pre-cax21', localDirectory: join(scratchDirectory(), 'snapshots') });
const modeOf = (path: string) => statSync(path).mode & 0o777;
const sha256 = (path: string) => createHash('sha256').update(readFileSync(path)).digest('hex');
const failed = (stderr: string) => Promise.resolve({ code: 1, stdout: '', stderr });

describe('etcd', () => {
  test.for([
    ['by default', {}],
    ['compressed', { 'etcd-snapshot-compress': true }],
    ['in other directories', { 'data-dir': '/opt/k3s', 'etcd-snapshot-dir': '/opt' }],
  ] as const)('a snapshot %s is copied with its token, for this user alone', async ([, config]) => {
    const { host, output } = await labNode({ config: { ...ETCD, ...config } });
    const where = options();
    const backup = await takeBackup(host, where);
    expect(backup).toMatchObject({ kind: 'etcd', bytes: 20_512, sha256: sha256(backup.localPath) });
    expect(backup.name).toMatch(/^pre-cax21-node-0-\d+/);
    await output(`test -f ${backup.remotePath}`);
    expect(readFileSync(backup.tokenPath, 'utf8')).toMatch(/::server:secret\n$/);
    expect([where.localDirectory, backup.localPath, backup.tokenPath].map(modeOf)).toEqual([0o700, 0o600, 0o600]);
    expect(readdirSync(where.localDirectory)).toHaveLength(3);
  });

  test("git ignores the copies, also in a directory of the user's own", async () => {
    const { host } = await labNode();
    const cwd = scratchDirectory();
    execFileSync('git', ['init', '-q'], { cwd });
    writeFileSync(join(cwd, '.gitignore'), 'dist');
    for (const localDirectory of [cwd, join(cwd, 'a/b')]) await takeBackup(host, { namePrefix: 'x', localDirectory });
    expect(execFileSync('git', ['status', '--porcelain'], { cwd, encoding: 'utf8' })).toBe('?? .gitignore\n');
    expect(readFileSync(join(cwd, '.gitignore'), 'utf8')).toMatch(/^dist\n/);
  });

  test.for([
    ['snapshot-corrupt', 'is damaged: its content does not match its checksum'],
    ['snapshot-missing', 'exited with 0, but saved no etcd snapshot'],
  ] as const)('%s fails, leaves no copy, and is not covered by an older snapshot', async ([fault, message]) => {
    const { host, faults, output } = await labNode();
    await output('touch /var/lib/rancher/k3s/server/db/snapshots/pre-cax21-node-0-1700000000');
    faults.turnOn(fault);
    const where = options();
    await expect(takeBackup(host, where)).rejects.toThrow(message);
    expect(readdirSync(where.localDirectory)).toEqual(['.gitignore']);
  });

  test('a stopped k3s fails with its own reason, not its warnings', async () => {
    const { host } = await labNode();
    await new K3sService(host, 'server').stop();
    await expect(saveSnapshot(host, 'x')).rejects.toThrow(/^(?!.*Unknown flag).*connection refused/s);
  });

  test.for([
    ['a dropped connection', () => Promise.reject(new ConnectionLost('lost', true))],
    ["the client's timeout", () => failed('level=fatal msg="context deadline exceeded"')],
  ] as const)('after %s, the snapshot is looked for and not taken twice', async ([, outcome]) => {
    const { host, runtime } = await labNode();
    const unheard = answering(host, (line, run) => (line.includes(' save ') ? run().then(outcome) : undefined));
    expect(await saveSnapshot(unheard, 'x')).toMatchObject({ bytes: 20_512 });
    expect(runtime.calls).toEqual(['start', 'save']);
  });

  test('a save that never arrives is given up', async () => {
    const { host } = await labNode();
    const lost = answering(host, (line) =>
      line.includes(' save ') ? Promise.reject(new ConnectionLost('', true)) : undefined,
    );
    await expect(saveSnapshot(lost, 'x', { patienceMs: 100 })).rejects.toThrow('No etcd snapshot appeared');
  });

  test("works where k3s is not on sudo's PATH and cannot list", async () => {
    const { host } = await labNode();
    const awkward = answering(host, (line) => {
      if (line.startsWith('k3s ')) return Promise.resolve({ code: 127, stdout: '', stderr: '' });
      return line.includes(' ls -o') ? failed('failed to initialize S3 client') : undefined;
    });
    expect((await takeBackup(awkward, options())).bytes).toBe(20_512);
  });

  test('works while connections keep dropping', async () => {
    const { host, faults } = await labNode();
    faults.turnOn('ssh-drops');
    expect((await takeBackup(host, options())).bytes).toBe(20_512);
  });

  test('there is no room on a full disk', async () => {
    const { host, faults, output } = await labNode();
    await output('mkdir -p /var/lib/rancher/k3s/server/db/etcd/member/snap');
    expect((await snapshotRoom(host)).ok).toBe(true);
    faults.turnOn('disk-full');
    expect(await snapshotRoom(host)).toMatchObject({ ok: false, freeBytes: 65_536 });
  });
});

describe('SQLite', () => {
  test('is copied while k3s is stopped', async () => {
    const { host, runtime } = await labNode({ config: { token: 'secret' } });
    const lines: string[] = [];
    const backup = await takeBackup(
      answering(host, (line) => void lines.push(line)),
      options(),
    );
    expect(lines.filter((line) => line.includes('tar -cf'))).toEqual([
      expect.stringMatching(/systemctl stop k3s && tar .*; systemctl start/),
    ]);
    expect(runtime.calls).toEqual(['start', 'stop', 'start']);
    expect(backup).toMatchObject({ kind: 'sqlite', sha256: sha256(backup.localPath) });
    expect(execFileSync('tar', ['-tf', backup.localPath], { encoding: 'utf8' })).toContain('db/state.db');
  });

  test('k3s is started again when the copy fails', async () => {
    const { host, runtime } = await labNode({ config: { token: 'secret' } });
    const broken = Object.create(host, {
      run: {
        value: (argv: string[], how?: object) =>
          host.run(
            argv.map((word) => word.replace(' db &&', ' gone &&')),
            how,
          ),
      },
    });
    await expect(takeBackup(broken, options())).rejects.toThrow(/could not be copied: tar: gone/);
    expect(runtime.calls).toEqual(['start', 'stop', 'start']);
  });
});

test('an agent has nothing to back up', async () => {
  await expect(takeBackup((await labNode({ role: 'agent' })).host, options())).rejects.toThrow('does not hold');
});
