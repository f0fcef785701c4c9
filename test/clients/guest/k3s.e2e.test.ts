import { describe, expect, test } from 'vitest';
import { etcdMemberHealth } from '../../../clients/guest/etcd-health.js';
import { hideTokens, K3sService } from '../../../clients/guest/k3s-service.js';
import { readK3sSetup } from '../../../clients/guest/k3s-setup.js';
import { Unreachable } from '../../../model/util/errors.js';
import { listen } from '../../support/ssh.js';
import { answering, labNode } from '../../support/lab-node.js';

const DROP_IN = 'mkdir -p /etc/rancher/k3s/config.yaml.d && tee /etc/rancher/k3s/config.yaml.d/50.yaml';

describe('K3sService', () => {
  test('stops, starts and restarts the unit of its role', async () => {
    const { host, runtime } = await labNode({ role: 'agent' });
    const service = new K3sService(host, 'agent');
    await service.stopService();
    expect(await service.state()).toEqual({ active: false, activeState: 'inactive', subState: 'dead', restarts: 0 });
    await service.start();
    await service.restartService();
    expect((await service.state()).active).toBe(true);
    expect(runtime.calls).toEqual(['start', 'stop', 'start', 'stop', 'start']);
  });

  test('a start that hangs or fails is a failure with the end of the journal', async () => {
    const { host, runtime, output } = await labNode({ role: 'agent' });
    const service = new K3sService(host, 'agent');
    await output(DROP_IN, 'kubelet-arg: [memory=1]');
    await expect(service.restartService()).rejects.toThrow(
      /did not restart on node-0: Job for.*unknown flag: --memory/s,
    );
    await output(DROP_IN, '');
    runtime.gate = new Promise(() => {});
    await expect(service.restartService(500)).rejects.toThrow(/did not restart on node-0 within 0.5s.*journal/s);
  });

  test('finds a unit with another name', async () => {
    const { host, output } = await labNode({ role: 'agent' });
    await output('touch /etc/systemd/system/k3s-node.service');
    const renamed = answering(host, (line) => {
      if (line.includes('show k3s-agent')) return 'LoadState=not-found\n';
      const shown =
        'LoadState=loaded\nActiveState=active\nExecStart={ argv[]=/opt/bin/k3s agent ; ignore_errors=no }\n';
      return line.includes('show k3s-node') ? shown : undefined;
    });
    expect(await readK3sSetup(renamed)).toMatchObject({ unit: 'k3s-node', role: 'agent', program: '/opt/bin/k3s' });
    expect((await new K3sService(renamed, 'agent').state()).active).toBe(true);
  });

  test('hides the secrets that k3s logs', () => {
    const line = '--token hunter2 K3S_AGENT_TOKEN=hunter2 K10ab12::server:hunter2 postgres://k3s:hunter2@db';
    expect(hideTokens(line)).toBe('--token ******** K3S_AGENT_TOKEN=******** ******** postgres://k3s:********@db');
  });
});

describe('readK3sSetup', () => {
  test('merges the environment, the files and the unit, and holds no secret', async () => {
    const config = { token: 'hunter2', 'cluster-init': true, 'kubelet-arg': ['v=1'], 'flannel-iface': 'eth0' };
    const { host, output } = await labNode({ config });
    await output(DROP_IN, '\ufeff"kubelet-arg+":\r\n- cpu-manager-policy=static\r\n"flannel-iface": eth9\r\n');
    await output('tee /etc/systemd/system/k3s.service.env', "K3S_NODE_NAME='other'\nK3S_TOKEN=hunter2\n");
    const unit = '[Service]\nExecStart=/usr/local/bin/k3s server --kubelet-arg=root-dir=/k --agent-token hunter2\n';
    await output('tee /etc/systemd/system/k3s.service && systemctl daemon-reload', unit);
    const setup = await readK3sSetup(host);
    expect(setup).toMatchObject({
      ...{ role: 'server', unit: 'k3s', datastore: 'etcd', dataDir: '/var/lib/rancher/k3s', kubeletRoot: '/k' },
      ...{ flannelInterface: 'eth9', staticPolicies: ['cpu'] },
      config: { 'node-name': 'other', 'kubelet-arg': ['v=1', 'cpu-manager-policy=static', 'root-dir=/k'] },
      interfaces: expect.arrayContaining(['eth0']),
      addresses: expect.arrayContaining(['203.0.113.7', '10.0.0.7']),
    });
    expect(setup.addresses).not.toContain('127.0.0.1');
    expect(JSON.stringify(setup)).not.toContain('hunter2');
  });

  test.for([
    [{ config: { token: 't' } }, 'sqlite'],
    [{ config: { 'datastore-endpoint': 'postgres://db' } }, 'external'],
    [{ config: { 'datastore-endpoint': 'postgres://db', server: 'https://10.0.0.2:6443' } }, 'external'],
    [{ config: { server: 'https://10.0.0.2:6443' } }, 'etcd'],
    [{ role: 'agent' }, undefined],
  ] as const)('%j keeps its objects in %s', async ([setup, datastore]) => {
    expect((await readK3sSetup((await labNode(setup)).host)).datastore).toBe(datastore);
  });

  test('the data on the disk outweighs a config that has been edited since', async () => {
    const { host, output } = await labNode({ config: { token: 't' } });
    await output(DROP_IN, 'cluster-init: true');
    expect((await readK3sSetup(host)).datastore).toBe('sqlite');
    await output(DROP_IN, '');
    await output('mkdir -p /var/lib/rancher/k3s/server/db/etcd/member/wal');
    expect((await readK3sSetup(host)).datastore).toBe('etcd');
  });

  test('a broken config file is named but not quoted', async () => {
    const { host, output } = await labNode();
    await output(DROP_IN, 'token: "hunter2\n');
    await expect(readK3sSetup(host)).rejects.toThrow(/^(?!.*hunter2).*50\.yaml is not a valid YAML map/s);
  });
});

test.for([
  ['a tunnel', {}],
  ['curl', { os: 'microos' }],
  ['::1', { config: { 'cluster-init': true, 'service-cidr': 'fd00:43::/112,10.43.0.0/16' } }],
] as const)('through %s, etcd is healthy only if it says so and has a leader', async ([, setup]) => {
  const { host, runtime } = await labNode(setup);
  expect(await etcdMemberHealth(host)).toMatchObject({ healthy: false, reason: 'etcd does not answer on port 2381' });

  const etcd = { health: '{"health":"true"}', metrics: 'etcd_server_has_leader 1\netcd_server_is_learner 1\n' };
  const port = await listen((socket) =>
    socket.once('data', (request) =>
      socket.end(`HTTP/1.0 200 OK\r\n\r\n${request.includes('/health') ? etcd.health : etcd.metrics}`),
    ),
  );
  runtime.ports.set(2381, port);
  expect(await etcdMemberHealth(host)).toEqual({ healthy: true, hasLeader: true, isLeader: false, learner: true });
  etcd.health = '{"health":"false","reason":"ALARM NOSPACE"}';
  expect(await etcdMemberHealth(host)).toMatchObject({ healthy: false, reason: expect.stringContaining('NOSPACE') });
  etcd.metrics = 'etcd_server_has_leader 0\n';
  expect(await etcdMemberHealth(host)).toMatchObject({ healthy: false, hasLeader: false });
});

test('a server that is off is not an answer about its etcd', async () => {
  const { host, shutDown } = await labNode();
  await shutDown();
  await expect(etcdMemberHealth(host)).rejects.toThrow(Unreachable);
});
