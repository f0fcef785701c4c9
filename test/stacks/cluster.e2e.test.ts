import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseCluster } from '../../model/cluster/config.js';
import { clusterNodes } from '../../model/cluster/nodes.js';
import { findInterfaces, mountVolumes } from '../../stacks/before-start.js';
import { clusterYaml, workers } from '../support/cluster-yaml.js';
import { SSH_KEY, type StackProject, startStackProject } from '../support/stack-project.js';

const pool = (settings: object) => ({ 'worker-nbg1': workers({ volumes: { data: { sizeGb: 10 } }, ...settings }) });
const DEPLOYED = clusterYaml(pool({ count: 3 }));

let project: StackProject;
beforeAll(async () => {
  project = await startStackProject();
  await project.deploy(DEPLOYED);
});
afterAll(() => project.close());

test('the servers run at their addresses, with their volumes, and the state is in the project', () => {
  const servers = project.cloud
    .machines()
    .map(({ identity: { id, name }, privateIp, powered }) => [
      name,
      privateIp,
      powered,
      project.cloud.volumesOf(id).length,
    ]);
  expect(servers.sort()).toEqual([
    ['prod-control-plane-0', '10.0.248.10', true, 0],
    ['prod-worker-nbg1-0', '10.0.122.10', true, 1],
    ['prod-worker-nbg1-1', '10.0.122.11', true, 1],
    ['prod-worker-nbg1-2', '10.0.122.12', true, 1],
  ]);
  expect(existsSync(join(project.directory, 'terraform.prod.tfstate'))).toBe(true);
});

test('a token with quotes and a colon reaches k3s as it is, and workers get only the agent token', () => {
  const configOf = (name: string) => parse(parse(project.machine(name).identity.userData).write_files[0].content);
  const agentToken = createHash('sha256').update('agent:join: "me"').digest('hex');
  expect(configOf('prod-control-plane-0')).toMatchObject({ token: 'join: "me"', 'agent-token': agentToken });
  expect(configOf('prod-worker-nbg1-0')).toMatchObject({ server: 'https://10.0.248.10:6443', token: agentToken });
});

test("the scripts before k3s's start pass through Terraform's templates unchanged", () => {
  const scriptsOf = (name: string): string[] =>
    parse(project.machine(name).identity.userData)
      .write_files.filter(({ path }: { path: string }) => path.startsWith('/usr/local/sbin/'))
      .map(({ content }: { content: string }) => content);
  const [controlPlane, worker] = clusterNodes(parseCluster(DEPLOYED));
  expect(scriptsOf(controlPlane!.name)).toEqual([findInterfaces(controlPlane!)]);
  expect(scriptsOf(worker!.name)).toEqual([findInterfaces(worker!), mountVolumes(worker!, 'k3s-agent')]);
});

test('servers that were created with other user data, as by an earlier release, plan nothing', async () => {
  await project.synth(DEPLOYED);
  const file = join(project.directory, 'cdktf.out/stacks/prod/cdk.tf.json');
  const stack = JSON.parse(readFileSync(file, 'utf8'));
  for (const server of Object.values<{ user_data: string }>(stack.resource.hcloud_server)) server.user_data += '# new';
  writeFileSync(file, JSON.stringify(stack));
  expect(await project.tofu('plan', '-detailed-exitcode')).toMatchObject({ code: 0 });
});

test("a server does not depend on its volumes, so a resize's plan leaves their changes out", async () => {
  const edited = clusterYaml(pool({ count: 3, serverType: 'cax21', volumes: { data: { sizeGb: 20 } } }));
  const server = 'hcloud_server.worker-nbg1_0';
  expect(await project.plan(edited, `-target=${server}`)).toEqual([`update ${server}`]);
});

test('turning count into a map, and reordering pools and keys, plans nothing', async () => {
  const reordered = `
version: 1
name: prod
location: nbg1
pools:
  worker-nbg1: { role: worker, serverType: cax11, volumes: { data: { sizeGb: 10 } }, nodes: { 2: {}, 0: {}, 1: {} } }
  control-plane: { role: control-plane, serverType: cax11, nodes: { 0: {} } }`;
  expect(await project.plan(reordered, '-detailed-exitcode')).toEqual([]);
});

test('removing one key and adding a pool touch no other node', async () => {
  const edited = clusterYaml({ ...pool({ nodes: { 0: {}, 2: {} } }), added: workers({ count: 1 }) });
  expect(await project.plan(edited)).toEqual([
    'create hcloud_placement_group.added_0',
    'create hcloud_server.added_0',
    'delete hcloud_server.worker-nbg1_1',
    'delete hcloud_volume.worker-nbg1_1_data',
    'delete hcloud_volume_attachment.worker-nbg1_1_data',
  ]);
});

test('a count of zero leaves no server of the pool', async () => {
  const changes = await project.plan(clusterYaml(pool({ count: 0 })));
  expect(changes.filter((change) => change.includes('hcloud_server.'))).toEqual(
    ['0', '1', '2'].map((key) => `delete hcloud_server.worker-nbg1_${key}`),
  );
});

test('a new type, image, SSH key, k3s version and token replace no server', async () => {
  const nodes = { 0: {}, 1: { serverType: 'cax21' }, 2: {} };
  const edited = clusterYaml(pool({ nodes }), { image: 'debian-13', k3sVersion: 'v1.35.0+k3s1' });
  const variables = [`-var=ssh_public_key=${SSH_KEY.replace(/B$/, 'C')}`, '-var=k3s_token=new'];
  expect(await project.plan(edited, ...variables)).toEqual([
    'update hcloud_server.worker-nbg1_1',
    'delete+create hcloud_ssh_key.admin',
  ]);
});
