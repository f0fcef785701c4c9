import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { App } from 'cdktf';
import { expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { parseCluster } from '../../model/cluster/config.js';
import { ClusterStack } from '../../stacks/index.js';
import { clusterYaml, workers } from '../support/cluster-yaml.js';
import { scratchDirectory } from '../support/command.js';

function synth(yaml: string) {
  const outdir = scratchDirectory();
  const app = new App({ outdir });
  new ClusterStack(app, 'prod', parseCluster(yaml));
  app.synth();
  return JSON.parse(readFileSync(join(outdir, 'stacks/prod/cdk.tf.json'), 'utf8'));
}

const addresses = ({ resource }: { resource: Record<string, object> }) =>
  Object.entries(resource).flatMap(([type, named]) => Object.keys(named).map((name) => `${type}.${name}`));

function cloudConfig({ user_data: userData }: { user_data: string }) {
  const { write_files: files, runcmd } = parse(userData);
  const file = (end: string) => files.find(({ path }: { path: string }) => path.endsWith(end))?.content;
  return {
    file,
    k3s: parse(file('/k3s/config.yaml')),
    install: runcmd.find((line: string) => line.includes('k3s.io')),
  };
}

const THREE_CONTROL_PLANES = { 'control-plane': { role: 'control-plane', serverType: 'cax11', count: 3 } };

test('addresses are pinned: a change here would destroy the resources of running clusters', () => {
  const nodes = { 0: { volumes: { data: { sizeGb: 10 } } }, 10: {}, db: {} };
  expect(addresses(synth(clusterYaml({ 'worker-nbg1': workers({ nodes }) })))).toEqual([
    'hcloud_firewall.nodes',
    'hcloud_network.cluster',
    'hcloud_network_subnet.nodes',
    'hcloud_placement_group.control-plane_0',
    'hcloud_placement_group.worker-nbg1_0',
    'hcloud_placement_group.worker-nbg1_1',
    'hcloud_server.control-plane_0',
    'hcloud_server.worker-nbg1_0',
    'hcloud_server.worker-nbg1_10',
    'hcloud_server.worker-nbg1_db',
    'hcloud_ssh_key.admin',
    'hcloud_volume.worker-nbg1_0_data',
    'hcloud_volume_attachment.worker-nbg1_0_data',
  ]);
});

test('one control plane starts etcd, every other node joins it, and only it holds the Hetzner token', () => {
  const { resource, variable } = synth(clusterYaml(THREE_CONTROL_PLANES));
  const [first, second, worker] = ['control-plane_0', 'control-plane_1', 'worker-nbg1_0'].map((id) =>
    cloudConfig(resource.hcloud_server[id]),
  );
  expect([first, second, worker].map((node) => [node!.k3s['cluster-init'], node!.k3s.server])).toEqual([
    [true, undefined],
    [undefined, 'https://10.0.248.10:6443'],
    [undefined, 'https://10.0.248.10:6443'],
  ]);
  expect(second!.install).toMatch(/INSTALL_K3S_VERSION=v1.34.3\+k3s1 sh -s - server$/);
  expect(worker).toMatchObject({
    install: expect.stringMatching(/agent$/),
    k3s: { 'kubelet-arg': ['cloud-provider=external'] },
  });

  const manifests = parseAllDocuments(first!.file('manifests/hetzner.yaml')).map((document) => document.toJS());
  expect(manifests.map(({ kind, spec }) => spec?.chart ?? kind)).toEqual([
    'Secret',
    'hcloud-cloud-controller-manager',
    'hcloud-csi',
  ]);
  expect(JSON.stringify(resource).match(/var\.hcloud_token/g)).toHaveLength(1);
  expect([variable.k3s_token.sensitive, variable.hcloud_token.sensitive]).toEqual([true, true]);
});

test('the script before each start names the interface that has the private address', () => {
  const directory = scratchDirectory();
  const script = cloudConfig(synth(clusterYaml()).resource.hcloud_server['control-plane_0']).file(
    'k3s-find-interfaces',
  );
  const ip = `#!/bin/sh
    case "$*" in *global*) echo '2: eth0    inet 192.0.2.7/32 scope global'; echo '4: cni0    inet 10.42.0.1/24 scope global' ;; esac
    case "$*" in *global* | *'to 10.0.248.10/32') echo '3: ens10    inet 10.0.248.10/32 scope global' ;; esac`;
  writeFileSync(join(directory, 'ip'), ip, { mode: 0o755 });
  execFileSync('sh', ['-c', script.replaceAll('/etc/rancher/k3s', directory)], {
    env: { PATH: `${directory}:${process.env.PATH}` },
    timeout: 30_000,
  });
  expect(parse(readFileSync(join(directory, 'config.yaml.d/10-interfaces.yaml'), 'utf8'))).toEqual({
    'flannel-iface': 'ens10',
    'tls-san+': ['192.0.2.7', '10.0.248.10'],
  });
});

test('another backend replaces the local one, with its settings as written', () => {
  const backend = { s3: { bucket: 'state', skip_region_validation: true, endpoints: { s3: 'https://s3.example' } } };
  expect(synth(clusterYaml({}, { backend })).terraform.backend).toEqual(backend);
});

test('the SSH key comes from the file, or names keys that Hetzner has already', () => {
  const sshPublicKey = 'ssh-ed25519 AAAA laptop';
  expect(synth(clusterYaml({}, { sshPublicKey })).variable.ssh_public_key.default).toBe(sshPublicKey);
  const { resource, variable } = synth(clusterYaml({}, { sshKeyNames: ['${laptop}'] }));
  expect(resource.hcloud_server['control-plane_0'].ssh_keys).toEqual(['$${laptop}']);
  expect([resource.hcloud_ssh_key, variable.ssh_public_key]).toEqual([undefined, undefined]);
});

test('an empty list of sources closes that port', () => {
  const { resource } = synth(clusterYaml({}, { firewall: { sshFrom: ['203.0.113.7/32'], apiFrom: [] } }));
  expect(resource.hcloud_firewall.nodes.rule).toMatchObject([{ port: '22', source_ips: ['203.0.113.7/32'] }]);
});

const ADOPTED = {
  'control-plane': {
    role: 'control-plane',
    serverType: 'cax11',
    nodes: { 0: { adoptedId: 7, name: 'master', privateIp: '10.9.0.2' } },
  },
};

test('an adopted server is imported, with nothing that could replace, restart or reattach it', () => {
  const stack = synth(clusterYaml({ ...ADOPTED, 'worker-nbg1': undefined }, { network: { id: 4 } }));
  expect(stack.import).toEqual([{ to: 'hcloud_server.control-plane_0', id: '7' }]);
  expect([addresses(stack), Object.keys(stack.variable)]).toEqual([
    ['hcloud_server.control-plane_0'],
    ['allow_unsafe_resize'],
  ]);
  for (const attribute of ['image', 'user_data', 'ssh_keys', 'network', 'public_net', 'labels']) {
    expect(stack.resource.hcloud_server['control-plane_0']).not.toHaveProperty(attribute);
  }
});

test('a node added to an adopted cluster joins it in its network', () => {
  const added = { 'worker-nbg1': workers({ nodes: { 0: { privateIp: '10.9.0.50' } } }) };
  const { resource } = synth(clusterYaml({ ...ADOPTED, ...added }, { network: { id: 4 } }));
  const server = resource.hcloud_server['worker-nbg1_0'];
  expect([server.network, resource.hcloud_network]).toEqual([
    [{ network_id: 4, ip: '10.9.0.50', alias_ips: [] }],
    undefined,
  ]);
  expect(cloudConfig(server).k3s.server).toBe('https://10.9.0.2:6443');
});

test('in a cluster that was founded elsewhere, a bootstrap node of ours joins like any other', () => {
  const nodes = { ...ADOPTED['control-plane'].nodes, 1: { privateIp: '10.9.0.3' } };
  const pools = {
    'control-plane': { ...ADOPTED['control-plane'], nodes },
    'worker-nbg1': workers({ nodes: { 0: { privateIp: '10.9.0.50' } } }),
  };
  const top = { network: { id: 4 }, bootstrapNode: 'control-plane/1', foundedElsewhere: true };
  const servers = synth(clusterYaml(pools, top)).resource.hcloud_server;
  const [bootstrap, worker] = [cloudConfig(servers['control-plane_1']), cloudConfig(servers['worker-nbg1_0'])];
  expect([bootstrap.k3s.server, worker.k3s.server]).toEqual(['https://10.9.0.2:6443', 'https://10.9.0.3:6443']);
  expect([bootstrap.k3s['cluster-init'], bootstrap.k3s['agent-token'], bootstrap.file('hetzner.yaml')]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  expect(worker.k3s.token).toBe(bootstrap.k3s.token);
});

test("a new node gets its pool's kubelet settings in the file that kubelet apply writes", () => {
  const kubelet = { evictionMaxPodGracePeriod: 30, pools: { 'worker-nbg1': { evictionMaxPodGracePeriod: 60 } } };
  const servers = synth(clusterYaml({}, { kubelet })).resource.hcloud_server;
  const dropIn = (id: string) => parse(cloudConfig(servers[id]).file('/config.yaml.d/90-k3s-rescale-kubelet.yaml'));
  expect(dropIn('control-plane_0')).toEqual({ 'kubelet-arg+': ['eviction-max-pod-grace-period=30'] });
  expect(dropIn('worker-nbg1_2')).toEqual({ 'kubelet-arg+': ['eviction-max-pod-grace-period=60'] });
});
