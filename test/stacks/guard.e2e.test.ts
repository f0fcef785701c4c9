import { expect, onTestFinished, test } from 'vitest';
import { clusterYaml, workers } from '../support/cluster-yaml.js';
import { startStackProject } from '../support/stack-project.js';

test('the guard lets a type change only on servers that are off, unless it is bypassed', async () => {
  const project = await startStackProject();
  onTestFinished(project.close);
  const { tofu, machine, env, cloud } = project;
  await project.deploy(clusterYaml());
  const powerOff = async (key: number) => {
    const path = `${cloud.endpoint}/servers/${machine(`prod-worker-nbg1-${key}`).identity.id}`;
    const headers = { authorization: `Bearer ${env.HCLOUD_TOKEN}` };
    await fetch(`${path}/actions/poweroff`, { method: 'POST', headers });
    await expect
      .poll(async () => (await (await fetch(path, { headers })).json()).server, { timeout: 60_000 })
      .toMatchObject({ status: 'off', locked: false });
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

  await Promise.all([powerOff(0), powerOff(1)]);
  const wave = await tofu('apply', '-auto-approve', ...[0, 1].map((key) => `-target=hcloud_server.worker-nbg1_${key}`));
  expect([wave.code, types()]).toEqual([0, ['cax21', 'cax21', 'cax11']]);

  const stillRunning = await tofu('apply', '-auto-approve');
  expect([stillRunning.code, types()]).toEqual([1, ['cax21', 'cax21', 'cax11']]);

  const bypassed = await tofu('apply', '-auto-approve', '-var=allow_unsafe_resize=true');
  expect([bypassed.code, types()]).toEqual([0, ['cax21', 'cax21', 'cax21']]);
});
