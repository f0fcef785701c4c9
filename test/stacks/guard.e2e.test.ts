import { expect, onTestFinished, test } from 'vitest';
import { clusterYaml, workers } from '../support/cluster-yaml.js';
import { startStackProject } from '../support/stack-project.js';

test('the guard lets a type change only on the one server that is off, unless it is bypassed', async () => {
  const project = await startStackProject();
  onTestFinished(project.close);
  const { tofu, machine, env, cloud } = project;
  await project.deploy(clusterYaml());
  const power = async (key: number, action: string) => {
    const path = `${cloud.endpoint}/servers/${machine(`prod-worker-nbg1-${key}`).identity.id}`;
    const headers = { authorization: `Bearer ${env.HCLOUD_TOKEN}` };
    await fetch(`${path}/actions/${action}`, { method: 'POST', headers });
    await expect
      .poll(async () => (await (await fetch(path, { headers })).json()).server, { timeout: 60_000 })
      .toMatchObject({ status: action === 'poweron' ? 'running' : 'off', locked: false });
  };
  const types = () => [0, 1, 2].map((key) => machine(`prod-worker-nbg1-${key}`).hardware.serverType);
  const writes: string[] = [];
  cloud.on('request', ({ method, path }) => method !== 'GET' && writes.push(path));

  // A pull request's plan passes with the servers running. Applying it does not.
  const resized = clusterYaml({ 'worker-nbg1': workers({ serverType: 'cax21', count: 3 }) });
  expect(await project.plan(resized)).toHaveLength(3);
  const running = await tofu('apply', 'tfplan');
  expect(running.stderr.replace(/\s+/g, ' ')).toMatch(/Refusing to resize prod-worker-nbg1-0.*Run "k3s-rescale apply"/);
  expect([running.code, writes]).toEqual([1, []]);

  await Promise.all([power(0, 'poweroff'), power(1, 'poweroff')]);
  const twoAtOnce = await tofu('apply', '-auto-approve');
  expect([twoAtOnce.code, types()]).toEqual([1, ['cax11', 'cax11', 'cax11']]);

  await power(1, 'poweron');
  const oneOff = await tofu('apply', '-auto-approve', '-target=hcloud_server.worker-nbg1_0');
  expect([oneOff.code, types()]).toEqual([0, ['cax21', 'cax11', 'cax11']]);

  const bypassed = await tofu('apply', '-auto-approve', '-var=allow_unsafe_resize=true');
  expect([bypassed.code, types()]).toEqual([0, ['cax21', 'cax21', 'cax21']]);
});
