import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDirectory } from '../../../support/command.js';
import { firstLookAfter, killAt } from '../../../support/held-run.js';
import { type Lab, startOwnLab } from '../../../support/lab.js';
import { PATIENTLY } from '../../../support/manifests.js';
import { part } from '../../../support/story.js';

const GO = ['--yes', '--accept', 'rewind'];
const SERVER = '/var/lib/rancher/k3s/server';

function actionsOn(lab: Lab) {
  return {
    make: (name: string) => lab.kubectl(['create', 'configmap', name, '-n', 'default']),
    async objects() {
      const names = await lab.kubectl(['get', 'configmaps', '-n', 'default', '-o', 'name']);
      return names.match(/\b(before|after)\S*/g);
    },
    async snapshot(): Promise<{ name: string; localPath: string; tokenPath: string }> {
      const { code, stdout, output } = await lab.cli(['snapshot', '--yes', '--format', 'json']);
      expect(code, output).toBe(0);
      return JSON.parse(stdout);
    },
    async ssh(server: string, command: string) {
      const { code, stdout, output } = await lab.ssh(server, command);
      expect(code, output).toBe(0);
      return stdout;
    },
  };
}

test('one server is restored to the middle of a run', async () => {
  const lab = await startOwnLab({ layout: 'hcl', workers: 2 });
  const { make, objects, snapshot, ssh } = actionsOn(lab);
  const [server, worker] = lab.servers.map(({ name }) => name) as [string, string];
  await make('before');
  // The snapshot catches a run in the middle of a node: its lock, marker and cordon.
  await killAt(lab, ['apply', worker, '--var', 'worker_type=cax21', '--yes'], firstLookAfter('cordon'));
  const saved = await snapshot();
  await lab.kubectl(['delete', 'configmap', 'before', '-n', 'default']);
  await make('after');

  await part(
    'a damaged copy, a wrong token, an unknown name and missing consent are refused with k3s untouched',
    async () => {
      const started = await ssh(server, 'systemctl show k3s -p InvocationID');
      const bytes = readFileSync(saved.localPath);
      writeFileSync(join(lab.dir, 'foreign'), bytes);
      writeFileSync(join(lab.dir, 'foreign.token'), 'K10abc::server:another\n');
      bytes[bytes.length >> 1]! ^= 1;
      writeFileSync(join(lab.dir, 'damaged'), bytes);
      for (const [args, code, message] of [
        [['damaged', ...GO], 1, 'does not match its checksum'],
        [['foreign', ...GO], 1, 'is encrypted with a different token'],
        [[`${saved.name}x`, ...GO], 2, `Did you mean "${saved.name}"?`],
        [[saved.name, '--yes'], 1, '--accept rewind'],
      ] as const) {
        expect(await lab.cli(['restore', ...args])).toMatchObject({ code, stderr: expect.stringContaining(message) });
      }
      expect(await ssh(server, 'systemctl show k3s -p InvocationID')).toBe(started);
    },
  );

  await part('runs what the dry run printed, brings back what was there, and clears the lock and marker', async () => {
    const dry = await lab.cli(['restore', saved.name, '--dry-run']);
    expect(dry.code, dry.output).toBe(0);
    expect(await objects()).toEqual(['after']);

    const agents = () =>
      Promise.all(lab.servers.slice(1).map(({ name }) => ssh(name, 'systemctl show k3s-agent -p InvocationID')));
    const earlier = await agents();
    const { code, stdout, stderr, output } = await lab.cli(['restore', saved.name, '--verbose', ...GO]);
    expect(code, output).toBe(0);
    expect((await agents()).filter((id) => earlier.includes(id))).toEqual([]);
    expect(stdout).toMatch(/kubectl .*-n kube-system rollout restart .*daemonset\/node-exporter/);
    expect(await objects()).toEqual(['before']);

    const printed = dry.stdout.split('\n').flatMap((line) => /^\w.*?(?= {2}#|$)/.exec(line) ?? []);
    const changes = /\$ ssh \S+ ((?:mkdir|tee|cp|mv|rm|chmod|sync|k3s|systemctl (?:re)?st).*)/g;
    expect([...stderr.matchAll(changes)].map(([, line]) => line)).toEqual(printed);
    expect(output + dry.output).not.toContain(readFileSync(saved.tokenPath, 'utf8').trim().split(':').at(-1));

    await ssh(server, `test -d ${/replaced is in \S+:(\S+)/.exec(stdout)?.[1]}/member`);
    expect(stderr).toContain(`${worker}: unmark: ok`);
    expect(await lab.kubectl(['get', 'node', worker, '-o', 'json'])).not.toMatch(/k3s-rescale\/|"unschedulable"/);
    expect(await lab.kubectl(['get', 'leases', '-n', 'kube-system', '-o', 'name'])).not.toContain('k3s-rescale');
  });

  await part('a server whose reset was cut short is not taken for SQLite, and its workers are found', async () => {
    const dropIns = '/etc/rancher/k3s/config.yaml.d';
    await ssh(server, `systemctl stop k3s && mkdir -p ${dropIns} && echo 'cluster-init: false' > ${dropIns}/50.yaml`);
    await ssh(server, `rm -rf ${SERVER}/db/etcd/member && mkdir ${SERVER}/k3s-rescale-restore`);
    const { code, stdout, output } = await lab.cli(['restore', saved.name, '--dry-run']);
    expect(code, output).toBe(0);
    expect(stdout).toContain(`# on ${worker}, as root\nsystemctl restart --no-block k3s-agent`);
  });

  await part("a server that is rebuilt with a different token is restored, and keeps the snapshot's", async () => {
    const address = 'hcloud_server.control_plane[0]';
    const only = ['-auto-approve', `-target=${address}`, '-var=k3s_token=another-token'];
    const built = await lab.terraform(['apply', ...only]);
    expect(built.code, built.output).toBe(0);
    await expect.poll(async () => (await lab.ssh(server, 'systemctl is-active k3s')).code, PATIENTLY).toBe(0);

    const { code, output } = await lab.cli(['restore', saved.name, ...GO]);
    expect(code, output).toBe(0);
    expect(output).toContain("Give Terraform the snapshot's token");
    expect(await objects()).toEqual(['before']);
    expect(await ssh(server, `systemctl restart k3s && cat ${SERVER}/token`)).toBe(
      readFileSync(saved.tokenPath, 'utf8'),
    );
  });
});

test('the only control plane is lost, built again and restored', async () => {
  const lab = await startOwnLab({ workers: 2 });
  const { make, objects, snapshot, ssh } = actionsOn(lab);
  const { name: server, id } = lab.servers[0]!;
  const authority = async () => (await ssh(server, `cat ${SERVER}/token`)).split('::')[0];
  await make('before');
  const saved = await snapshot();
  const [original, knownHosts] = [await authority(), readFileSync(join(lab.dir, '.lab/ssh/known_hosts'))];

  await lab.hetzner(`/servers/${id}`, { method: 'DELETE' });
  await expect.poll(async () => (await lab.hetzner(`/servers/${id}`)).error?.code, PATIENTLY).toBe('not_found');
  expect(await lab.cli(['restore', saved.name, ...GO])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(new RegExp(`no longer has ${server}.*build it again`, 's')),
  });

  const built = await lab.terraform(['apply', '-auto-approve']);
  expect(built.code, built.output).toBe(0);
  await expect.poll(async () => (await lab.ssh(server, 'systemctl is-active k3s')).code, PATIENTLY).toBe(0);
  expect(await authority()).not.toBe(original);
  // The lab has recorded the new host key, as nobody would for an operator.
  writeFileSync(join(lab.dir, '.lab/ssh/known_hosts'), knownHosts);
  await lab.resetLedger();

  const { code, output } = await lab.cli(['restore', saved.name, ...GO]);
  expect(code, output).toBe(0);
  expect(await objects()).toEqual(['before']);
  expect(await authority()).toBe(original);
  const [rebuilt] = (await lab.hetzner(`/servers?name=${server}`)).servers;
  expect(await lab.kubectl(['get', 'node', server, '-o', 'jsonpath={.spec.providerID}'])).toBe(
    `hcloud://${rebuilt.id}`,
  );
  await lab.kubectl(['wait', '--for=condition=Ready', 'pods', '--all', '--all-namespaces', '--timeout=2m']);
  const status = await lab.cli(['status']);
  expect(status.code, status.output).toBe(0);
  expect((await lab.ledger()).summary).toMatchObject({
    nodes: lab.servers.map(({ name }) => name),
    etcdMembers: [server],
    ...{ serversCreated: 0, serversDeleted: 0, volumesCreated: 0, volumesDeleted: 0, hardPowerCuts: 0 },
  });
});

test('three kube-hetzner servers behind a jump host are restored', async () => {
  const lab = await startOwnLab({ layout: 'kube-hetzner', controlPlanes: 3, workers: 2 });
  const { make, objects, snapshot, ssh } = actionsOn(lab);
  const servers = lab.servers.slice(0, 3).map(({ name }) => name);

  await part(
    'a zip on a server is restored with the API dead, by a run that was killed half-way and run again',
    async () => {
      const traps = '{server: "https://10.0.0.99:6443", etcd-s3: true, etcd-snapshot-compress: true}';
      const dropIns = '/etc/rancher/k3s/config.yaml.d';
      await Promise.all(
        servers.map((server) => ssh(server, `mkdir -p ${dropIns} && echo '${traps}' > ${dropIns}/50.yaml`)),
      );
      await make('before');
      const { name, localPath } = await snapshot();
      expect(name).toMatch(/\.zip$/);
      rmSync(localPath);
      await lab.kubectl(['delete', 'configmap', 'before', '-n', 'default']);
      await make('after');
      for (const server of servers) await ssh(server, 'systemctl stop k3s');

      const killed = lab.startCli(['restore', name, ...GO], { env: { TMPDIR: scratchDirectory() } });
      // Wherever after this the kill lands, the rerun must finish.
      await killed.printed(/set the old data aside: ok/);
      killed.signal('SIGKILL');
      await killed.finished;
      const { code, output } = await lab.secondCheckout().cli(['restore', name, ...GO]);
      expect(code, output).toBe(0);
      expect(output).toMatch(/etcd is one cluster: ok .*3 members/);
      expect(await objects()).toEqual(['before']);
      for (const server of servers) {
        expect(await ssh(server, `ls ${SERVER}/db`)).toContain('etcd-old-');
        expect(await ssh(server, 'find /etc/rancher /var/lib/rancher -name "*k3s-rescale-restore*"')).toBe('');
      }
    },
  );

  await part('a server that is off is refused, unless it is left out', async () => {
    const { name } = await snapshot();
    await make('after');
    await lab.hetzner(`/servers/${lab.servers[2]!.id}/actions/poweroff`, { method: 'POST' });
    await expect
      .poll(async () => (await lab.hetzner(`/servers/${lab.servers[2]!.id}`)).server.status, { timeout: 60_000 })
      .toBe('off');
    const refused = await lab.cli(['restore', name, ...GO]);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining(`--without ${servers[2]}`) });

    const worker = lab.servers[3]!.name;
    const { code, output } = await lab.cli(['restore', name, '--without', servers[2]!, '--without', worker, ...GO]);
    expect(code, output).toBe(0);
    expect(output).toMatch(new RegExp(`${worker} was left out.*systemctl restart k3s-agent`));
    expect(await objects()).toEqual(['before']);
  });
});
