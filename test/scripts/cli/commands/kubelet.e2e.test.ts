// What needs no cluster. The rest is in test/e2e/kubelet.e2e.test.ts.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { REFERENCE_SETTINGS } from '../../../../model/kubelet/section.js';
import { clusterYaml } from '../../../support/cluster-yaml.js';
import { cli, scratchDirectory } from '../../../support/command.js';
import { REFERENCE_ARGUMENTS } from '../../../support/kubelet.js';

function project(files: Record<string, string>) {
  const cwd = scratchDirectory();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return (...args: string[]) => cli(['kubelet', ...args], { cwd });
}

test('a raw list is judged with no project, and printed for kube-hetzner', async () => {
  const { code, stdout, stderr } = await project({})('check', '--print', 'hcl', '--args', ...REFERENCE_ARGUMENTS);
  expect(code).toBe(0);
  expect(stdout).toBe(`k3s_global_kubelet_args = [\n${REFERENCE_ARGUMENTS.map((arg) => `  "${arg}",\n`).join('')}]\n`);
  expect(stderr).toContain('from 1500Mi to 300Mi');
});

test('each mistake in a raw list is named once, with its place', async () => {
  const args = ['--max-pods=150', 'kube-reserved=cpu=1,memory=300MB'];
  const { code, stdout } = await project({})('check', '--format', 'json', '--args', '--', ...args);
  const refusals = JSON.parse(stdout).concerns.filter(({ severity }: { severity: string }) => severity === 'refusal');
  expect(code).toBe(1);
  expect(refusals).toMatchObject([
    { message: 'argument 2: kube-reserved memory "300MB" is not a Kubernetes quantity. Write it like 300Mi.' },
    { rule: 'partial-reservation' },
  ]);
});

test("a pool's settings are printed as k3s YAML", async () => {
  const kubelet = { ...REFERENCE_SETTINGS, pools: { 'control-plane': { evictionMaxPodGracePeriod: 60 } } };
  const { stdout } = await project({ 'cluster.yaml': clusterYaml({}, { kubelet }) })(
    'check',
    '--print',
    'yaml',
    'control-plane',
  );
  expect(parse(stdout)).toEqual({ 'kubelet-arg+': [...REFERENCE_ARGUMENTS, 'eviction-max-pod-grace-period=60'] });
});

test.each([
  [
    { 'rescale.yaml': 'kubelet:\n  kubeReserved: { memory: 1Gi }' },
    ['apply', '--yes'],
    'rescale.yaml:2: kubelet.kubeReserved.cpu: is missing',
  ],
  [{ 'cluster.yaml': clusterYaml(), 'rescale.yaml': 'kubelet: {}' }, ['check', '--print', 'yaml'], 'Move it there'],
  [{ 'cluster.yaml': clusterYaml() }, ['check', '--print', 'yaml'], 'cluster.yaml has no kubelet: section'],
  [{}, ['verify', '--watch', '24'], 'Give a duration'],
])('bad input exits 2: %j', async (files, args, message) => {
  expect(await project(files)(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
