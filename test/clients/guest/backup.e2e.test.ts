import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { takeBackup } from '../../../clients/guest/backup.js';
import { K3sService } from '../../../clients/guest/k3s-service.js';
import { saveSnapshot, snapshotRoom } from '../../../clients/guest/snapshots.js';
import { ConnectionLost } from '../../../clients/ssh/remote-host.js';
import { WORKING_S3_KEY } from '../../../lab/guest/k3s/etcd-snapshot.js';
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
    await new K3sService(host, 'server').stopService();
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

  test.for([
    ['refuses the key', undefined],
    ['does not answer', 'level=fatal msg="failed to initialize S3 client: context deadline exceeded"'],
  ] as const)('when S3 %s, the snapshot is saved without it, with a warning', async ([, said]) => {
    const { host } = await labNode({ config: { ...ETCD, 'etcd-s3': true, 'etcd-s3-secret-key': 'expired' } });
    const slow = answering(host, (line) => (said && / save (?!.*s3=false)/.test(line) ? failed(said) : undefined));
    expect(await takeBackup(slow, { ...options(), patienceMs: 0 })).toMatchObject({
      bytes: 20_512,
      warning: expect.stringMatching(/not uploaded to S3.*failed to initialize S3 client/),
    });
  });

  test('an upload that fails after the save is a warning too', async () => {
    const { host } = await labNode({ config: { ...ETCD, 'etcd-s3': true, 'etcd-s3-secret-key': WORKING_S3_KEY } });
    const once = answering(host, (line, run) =>
      line.includes(' save ')
        ? run().then((r) => ({ ...r, stderr: r.stderr.replace(/.*saved\..*\n/, '') }))
        : undefined,
    );
    expect((await takeBackup(once, options())).warning).toContain('not uploaded to S3');
  });

  test.for([
    ['its command line', `--etcd-s3-secret-key ${WORKING_S3_KEY}`, ''],
    ['its environment', '', `AWS_SECRET_ACCESS_KEY=${WORKING_S3_KEY}`],
  ] as const)("follows the unit's directory and bucket, with a key from %s that no command shows", async (given) => {
    const [, flag, variable] = given;
    const { host, output } = await labNode();
    const flags = `--etcd-snapshot-dir /opt --etcd-s3 --etcd-s3-bucket=kept ${flag}`;
    await output('tee /etc/systemd/system/k3s.service.env', `${variable}\n`);
    const unit = `[Service]\nExecStart=/usr/local/bin/k3s server ${flags}\n`;
    await output('mkdir -p /opt && tee /etc/systemd/system/k3s.service && systemctl daemon-reload', unit);
    await output('systemctl restart k3s');
    const lines: string[] = [];
    const backup = await takeBackup(
      answering(host, (line) => void lines.push(line)),
      options(),
    );
    expect([backup.remotePath, backup.warning]).toEqual([`/opt/${backup.name}`, undefined]);
    expect(await output('journalctl -u k3s -n 1')).toContain(`S3 upload complete for kept/${backup.name}`);
    expect(lines.join('\n')).not.toContain(WORKING_S3_KEY);
    expect(await output('ls /run')).not.toContain('k3s-rescale');
  });

  test('follows a config file that only the unit names, and hears a k3s that logs to a file', async () => {
    const { host, output } = await labNode();
    await output('tee /tmp/k3s.yaml', '{cluster-init: true, log: /tmp/log, etcd-s3: true, etcd-snapshot-dir: /tmp}');
    const unit = '[Service]\nExecStart=/usr/local/bin/k3s server --config /tmp/k3s.yaml\n';
    await output('tee /etc/systemd/system/k3s.service && systemctl daemon-reload && systemctl restart k3s', unit);
    expect(await takeBackup(host, options())).toMatchObject({
      remotePath: expect.stringMatching(/^\/tmp\/pre-/),
      warning: expect.stringContaining('Access Denied'),
    });
  });

  test.for(['v1.29.5+k3s1', 'v1.34.3+k3s1'])(
    '%s saves on this server, not on the one that it joined',
    async (version) => {
      const config = { token: 'secret', server: 'https://10.0.0.2:6443', 'https-listen-port': 7443 };
      for (const each of [config, { ...config, 'https-listen-port': undefined }]) {
        const { host } = await labNode({ version, config: each });
        expect((await takeBackup(host, options())).name).toMatch(/^pre-cax21-node-0-/);
      }
    },
  );

  test('works while connections keep dropping', async () => {
    const { host, faults } = await labNode();
    faults.turnOn('ssh-drops');
    expect((await takeBackup(host, options())).bytes).toBe(20_512);
  });

  test('there is no room on a full disk', async () => {
    const { host, faults, output } = await labNode();
    // A member that has yet to join has no data.
    expect((await snapshotRoom(host)).ok).toBe(true);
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
