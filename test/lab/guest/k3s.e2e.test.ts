import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { unzipSync } from 'fflate';
import { describe, expect, it, vi } from 'vitest';
import { bootedGuest, CAX21 } from '../../support/guest.js';

const SERVER = '/var/lib/rancher/k3s/server';
const SNAPSHOTS = `${SERVER}/db/snapshots`;
const DROP_IN = '/etc/rancher/k3s/config.yaml.d/50-test.yaml';
const WRITE_DROP_IN = `mkdir -p /etc/rancher/k3s/config.yaml.d && tee ${DROP_IN}`;
const PATIENTLY = { timeout: 30_000 };

const savedName = (stderr: string) => /level=info msg="Snapshot (\S+) saved\."/.exec(stderr)?.[1];
const isWhole = (data: Uint8Array) =>
  createHash('sha256').update(data.subarray(0, -32)).digest().equals(data.subarray(-32));

describe('the k3s unit', () => {
  it('stops, starts and restarts', async () => {
    const { guest, runtime, run, output } = await bootedGuest({ role: 'agent' });
    const events: string[] = [];
    guest.on('k3s', (what) => events.push(what));
    await output('systemctl start k3s-agent && systemctl stop k3s-agent');
    expect(await run('systemctl is-active k3s-agent')).toMatchObject({ code: 3, stdout: 'inactive\n' });
    await output('systemctl start k3s-agent.service && systemctl restart k3s-agent');
    expect(events).toEqual(['stopped', 'started', 'restarted']);
    expect(runtime.calls).toEqual(['start', 'stop', 'start', 'stop', 'start']);
    expect(await run('systemctl restart k3s')).toMatchObject({
      code: 5,
      stderr: 'Failed to restart k3s.service: Unit k3s.service not found.\n',
    });
    expect(await output('systemctl show k3s -p LoadState')).toBe('LoadState=not-found\n');
  });

  it('stays activating while k3s waits, and can be stopped meanwhile', async () => {
    const { runtime, output } = await bootedGuest();
    runtime.gate = new Promise(() => {});
    await output('systemctl restart --no-block k3s');
    expect(await output('systemctl show k3s -p SubState,ActiveState')).toBe('ActiveState=activating\nSubState=start\n');
    expect(await output('systemctl stop k3s; systemctl show k3s -p ActiveState --value')).toBe('inactive\n');
  });

  it('restarts k3s when it ends, unless a drop-in holds it down', async () => {
    const { runtime, run, output, resize } = await bootedGuest();
    const hold = '/etc/systemd/system/k3s.service.d/hold.conf';
    const state = () => output('systemctl show k3s --property=Restart,ActiveState');
    await output(
      `mkdir -p ${dirname(hold)} && tee ${hold}`,
      `[Unit]\nConditionPathExists=!${hold}\n[Service]\nRestart=no\n`,
    );
    runtime.exit!(new Error('removed'));
    await expect.poll(state, PATIENTLY).toBe('Restart=always\nActiveState=active\n');

    await output('systemctl daemon-reload');
    runtime.exit!(new Error('removed'));
    await output('systemctl start k3s');
    expect(await state()).toBe('Restart=no\nActiveState=failed\n');
    await resize(CAX21);
    expect(await state()).toBe('Restart=no\nActiveState=inactive\n');
    expect(await run('curl -gsSk https://127.0.0.1:6443/db/info')).toMatchObject({ code: 7 });

    await output(`rm -f ${hold} && systemctl daemon-reload && systemctl start k3s`);
    expect(await state()).toBe('Restart=always\nActiveState=active\n');
  });

  it('writes the packaged manifests that are not disabled', async () => {
    const { output } = await bootedGuest({ config: { disable: ['traefik'] } });
    const found = await output(`find ${SERVER}/manifests -type f`);
    expect(found).toContain(`${SERVER}/manifests/coredns.yaml`);
    expect(found).not.toContain('traefik');
  });

  it('pulls and inspects an image as its name says', async () => {
    const { run } = await bootedGuest({ role: 'agent' });
    const outcome = async (image: string) => {
      const { stdout, stderr } = await run(
        `k3s crictl pull ${image} >/dev/null && k3s crictl inspecti -o json ${image}`,
      );
      return stderr || JSON.parse(stdout).info.imageSpec.architecture;
    };
    expect(await outcome('nginx')).toBe('arm64');
    expect(await outcome('only-amd64')).toBe('amd64');
    expect(await outcome('mislabelled-amd64')).toBe('arm64');
    expect(await outcome('index-amd64')).toContain('no match for platform in manifest');
    expect(await outcome('private/shop')).toContain('pull access denied');
    expect(await run('k3s crictl inspecti -o json private/shop')).toMatchObject({ code: 1 });
  });

  it('takes up drop-ins at a restart, and its unit file only after daemon-reload', async () => {
    const { runtime, output } = await bootedGuest({ config: { 'kubelet-arg': ['kube-reserved=cpu=50m,memory=1Mi'] } });
    await output(WRITE_DROP_IN, 'kubelet-arg+: [kube-reserved=memory=2Mi]');
    await output('tee /var/lib/rancher/k3s/agent/etc/kubelet.conf.d/50-test.conf', 'maxPods: 7');
    const unit = await output('systemctl cat k3s');
    await output(
      'tee /etc/systemd/system/k3s.service',
      unit.replace('server \\', "server '--kubelet-arg=kube-reserved=memory=3Mi' \\"),
    );
    await output('systemctl restart k3s && systemctl daemon-reload && systemctl restart k3s');
    expect(runtime.starts.map(({ kubeletConfig }) => kubeletConfig)).toMatchObject([
      { maxPods: 110, kubeReserved: { cpu: '50m', memory: '1Mi' } },
      { maxPods: 7, kubeReserved: { cpu: '50m', memory: '2Mi' } },
      { maxPods: 7, kubeReserved: { cpu: '50m', memory: '3Mi' } },
    ]);
  });

  it.each([
    ['server', 'k3s', 0],
    ['agent', 'k3s-agent', 1],
  ] as const)('crash-loops on a bad argument until the file is mended (%s)', async (role, unit, code) => {
    const { runtime, run, output } = await bootedGuest({ role });
    await output(WRITE_DROP_IN, 'kubelet-arg: [kube-reserved=memory=64Gi]');
    expect((await run(`systemctl restart ${unit}`)).code).toBe(code);
    await expect
      .poll(() => output(`systemctl show ${unit} -p NRestarts,SubState`), PATIENTLY)
      .toMatch(/^NRestarts=[1-9]\d*\nSubState=auto-restart/);
    expect(await output(`journalctl -u ${unit} -n 20 --no-pager`)).toContain(
      'level=fatal msg="kubelet exited: failed to run Kubelet: invalid Node Allocatable',
    );
    expect(runtime.calls).toEqual(['start', 'stop']);
    await output(`rm ${DROP_IN}`);
    await vi.waitUntil(() => runtime.starts.length === 2, PATIENTLY);
    expect(await output(`systemctl is-active ${unit}`)).toBe('active\n');
  });

  it.each([
    ['a: [', 'yaml: '],
    ['flannel-iface: ens10', 'no such network interface'],
    ['kubelet-arg: [cpu-manager-policy=static]', 'could not restore state from checkpoint'],
  ])('does not start with %s', async (text, message) => {
    const { run, output } = await bootedGuest({ role: 'agent' });
    await output(WRITE_DROP_IN, text);
    expect((await run('systemctl restart k3s-agent')).stderr).toContain('Job for k3s-agent.service failed');
    expect(await output('journalctl -o cat | grep fatal')).toContain(message);
  });

  it('starts only with its earlier arguments under kubelet-crash', async () => {
    const { guest, faults, runtime, run, output } = await bootedGuest({ role: 'agent' });
    faults.turnOn('kubelet-crash');
    const restartWith = async (text: string) =>
      (await run(`${WRITE_DROP_IN} && systemctl restart k3s-agent`, text)).code;
    expect([
      await restartWith('kubelet-arg: [max-pods=9]'),
      await restartWith(''),
      await restartWith('kubelet-arg: [v=2]'),
    ]).toEqual([1, 0, 1]);
    faults.clear();
    expect(await once(guest, 'k3s')).toEqual(['started']);
    expect(runtime.starts).toHaveLength(3);
    expect(await output('systemctl is-active k3s-agent')).toBe('active\n');
  });
});

describe('k3s etcd-snapshot', () => {
  it('saves, lists, prunes and deletes', async () => {
    const { run, output } = await bootedGuest();
    const list = async () => JSON.parse(await output('k3s etcd-snapshot ls -o json')).items;
    expect(await list()).toBeNull();
    const { stderr, stdout } = await run('k3s etcd-snapshot save --name pre');
    const name = savedName(stderr);
    expect([name, stdout]).toEqual([expect.stringMatching(/^pre-node-0-\d{10}$/), '']);
    expect(stderr).toContain(
      String.raw`level=warning msg="Unknown flag --cluster-init found in config.yaml, skipping\n"`,
    );
    expect(await list()).toMatchObject([
      { spec: { location: `file://${SNAPSHOTS}/${name}` }, status: { size: '20512', readyToUse: true } },
    ]);
    expect(isWhole((await run(`cat ${SNAPSHOTS}/${name}`)).bytes)).toBe(true);

    await output(
      `cd ${SNAPSHOTS}; touch prefix-x-1 pre-x-2 other-x-3; k3s etcd-snapshot prune --name pre --snapshot-retention 2`,
    );
    expect(await output('k3s etcd-snapshot ls')).toMatch(
      /^Name +Location +Size +Created\npre-x-2 .*\nother-x-3 .*\npre-node-0-.*\n$/,
    );
    expect(await run(`k3s etcd-snapshot delete ${name} ../../token`)).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/deleted\.".*token not found\./s),
    });
  });

  it('follows the compression and directory in config.yaml', async () => {
    const config = { 'cluster-init': true, 'etcd-snapshot-compress': true, 'etcd-snapshot-dir': '/var/backup' };
    const { run, output } = await bootedGuest({ config });
    expect(await run('k3s etcd-snapshot save')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Internal error occurred'),
    });
    expect(await output('journalctl -u k3s -n 1')).toContain('/var/backup: no such file');
    const name = savedName((await run('mkdir /var/backup && k3s etcd-snapshot save')).stderr) ?? '';
    const entries = unzipSync((await run(`cat /var/backup/${name}`)).bytes);
    expect(Object.entries(entries).map(([entry, data]) => [`${entry}.zip`, isWhole(data)])).toEqual([[name, true]]);
  });

  it('fails as k3s does', async () => {
    const { run, runtime } = await bootedGuest();
    runtime.gate = new Promise(() => {});
    void run('k3s etcd-snapshot save');
    await vi.waitUntil(() => runtime.calls.includes('save'), PATIENTLY);
    for (const [line, message] of [
      ['k3s etcd-snapshot save', 'etcd-snapshot error ID'],
      ['k3s etcd-snapshot save extra', 'this command does not take any arguments'],
      ['k3s etcd-snapshot delete', 'no snapshots given for removal'],
      ['k3s etcd-snapshot ls -o xml', 'invalid output format: xml'],
      ['systemctl stop k3s; k3s etcd-snapshot ls', 'connection refused'],
    ] as const) {
      expect(await run(line), line).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    }
  });

  it('is disabled on SQLite', async () => {
    const { run, output } = await bootedGuest({ config: {} });
    expect(await output(`ls ${SERVER}/db`)).toBe('etcd\nstate.db\n');
    expect(await output(`ls ${SERVER}/db/etcd`)).toBe('name\n');
    expect(await run('k3s etcd-snapshot save')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('etcd datastore disabled'),
    });
  });

  it.each(['snapshot-missing', 'disk-full'] as const)('exits 0 with nothing saved under %s', async (fault) => {
    const { faults, run } = await bootedGuest();
    faults.turnOn(fault);
    const { code, stdout, stderr } = await run(`k3s etcd-snapshot save && ls ${SNAPSHOTS}`);
    expect([code, stdout, savedName(stderr)]).toEqual([0, '', undefined]);
  });

  it('saves a wrong byte under snapshot-corrupt', async () => {
    const { faults, run } = await bootedGuest();
    faults.turnOn('snapshot-corrupt');
    const { bytes } = await run(`k3s etcd-snapshot save && cat ${SNAPSHOTS}/*`);
    expect([bytes.length, isWhole(bytes)]).toEqual([20_512, false]);
  });
});

describe('k3s server --cluster-reset', () => {
  it('restores a snapshot only once every trap is avoided', async () => {
    const { run, output, runtime, directory } = await bootedGuest({ config: { server: 'https://10.0.0.2:6443' } });
    const name = savedName((await run('k3s etcd-snapshot save')).stderr);
    const file = `${SNAPSHOTS}/${name}`;
    await output(
      `cp ${file} /tmp/a.zip; head -c -32 ${file} > /tmp/short; head -c 20512 /tmp/short ${file} | head -c 20512 > /tmp/wrong`,
    );
    const token = (await output(`cat ${SERVER}/token`)).trim();
    const restore = 'k3s server --cluster-reset --server= --cluster-reset-restore-path';
    for (const [line, message] of [
      [`k3s server --cluster-reset --cluster-reset-restore-path=${file}`, 'while server URL is set'],
      [`${restore} ${file}`, 'address already in use'],
      [`systemctl stop k3s; cd ${SNAPSHOTS}; ${restore} ${name}`, `etcd: snapshot path does not exist: ${name}`],
      [`${restore} /tmp/a.zip`, 'snapshots/tmp/a.zip: no such file'],
      [`${restore} /tmp/short`, 'snapshot missing hash'],
      [`${restore} /tmp/wrong`, 'expected sha256'],
      [`${restore} ${file} --token other`, 'encrypted with different token'],
      [`echo 'etcd-s3: true' > /tmp/s3.yaml; ${restore} ${file} --config /tmp/s3.yaml`, 'from S3'],
      [`rm ${SERVER}/token; ${restore} ${file}`, 'token does not exist, please pass --token'],
    ] as const) {
      expect(await run(line), line).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    }
    expect(runtime.calls).not.toContain('reset');
    const done = await run(`env K3S_TOKEN=${token} ${restore} ${file} --config /tmp/s3.yaml --etcd-s3=false`);
    expect(done).toMatchObject({ code: 0, stderr: expect.stringContaining('membership has been reset') });
    expect(runtime.restored).toBe(join(directory, file));
  });

  it('refuses a second reset until a normal start', async () => {
    const { run, output, runtime } = await bootedGuest();
    await output('systemctl stop k3s && k3s server --cluster-reset');
    expect((await run('k3s server --cluster-reset')).stderr).toContain('cluster-reset was successfully performed');
    await output('systemctl start k3s && systemctl stop k3s && k3s server --cluster-reset');
    expect(runtime.calls.filter((call) => call === 'reset')).toHaveLength(2);
  });
});
