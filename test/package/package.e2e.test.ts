// The tarball, installed outside the checkout with nothing but its own dependencies. It is also the test of the demo.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { type Options, processesMentioning, ROOT, run, scratchDirectory, start } from '../support/command.js';
import { standInGitHub } from '../support/github.js';
import { PATIENTLY } from '../support/manifests.js';
import { startReceiver } from '../support/receiver.js';
import { SSH_KEY, startStackProject } from '../support/stack-project.js';
import { startStateServer } from '../support/state-server.js';

const CONSUMER = `
import { inspectPlan, readPlan, type Verdict } from 'k3s-rescale/inspector';
import { rehearse } from 'k3s-rescale/rehearsal';
import { type NodeResult, resize } from 'k3s-rescale/runbooks';
import { App, ClusterStack, readCluster } from 'k3s-rescale/stacks';

export const stack = new ClusterStack(new App(), 'prod', readCluster());
export const verdict: Verdict = inspectPlan(readPlan(Buffer.from('{}')), { expect: 'resize' });
export const results: NodeResult[] = await resize({ to: 'cax21', accept: ['api-downtime'], confirm: () => true });
export const down: string[] = (await rehearse({ to: 'cax21' })).down.map(({ workload }) => workload);
// @ts-expect-error -- there is no such risk
await resize({ accept: ['everything'], confirm: () => true });
`;

const LAB_PACKAGES = ['@grpc/grpc-js', '@grpc/proto-loader', '@msgpack/msgpack', '@peculiar/x509', 'fflate'];
const GIT_USER = { GIT_AUTHOR_NAME: 'test', GIT_COMMITTER_NAME: 'test', EMAIL: 'test@example.com' };
const COMMIT_ALL = 'git init -q && git add --all && git commit -qm first';

const home = realpathSync(mkdtempSync(join(tmpdir(), 'rescale-package-')));
const installed = join(home, 'lib/node_modules/k3s-rescale');
const command = join(home, 'bin/k3s-rescale');
let files: string[];

async function succeed(program: string, args: string[], options?: Options): Promise<string> {
  const { code, stdout, output } = await run(program, args, options);
  expect(code, output).toBe(0);
  return stdout;
}

beforeAll(async () => {
  // From a copy, because npm 10 builds before it packs whatever it is told, and other tests are running dist.
  const copy = join(home, 'checkout');
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !['.git', 'node_modules'].includes(basename(path)) });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  const packed = await succeed('npm', ['pack', '--ignore-scripts', '--json', '--pack-destination', home], {
    cwd: copy,
  });
  const [tarball] = JSON.parse(packed) as [{ filename: string; files: { path: string }[] }];
  files = tarball.files.map(({ path }) => path);
  rmSync(copy, { recursive: true });
  const flags = ['--global', '--prefix', home, '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'];
  await succeed('npm', ['install', ...flags, `./${tarball.filename}`], {
    cwd: home,
    env: { NODE_EXTRA_CA_CERTS: process.env.CA_CERTS_FOR_NPM },
  });
});

afterAll(() => rmSync(home, { recursive: true, force: true }));

test('the tarball has every file that is read at run time, and nothing of development', async () => {
  const tracked = await succeed('git', ['ls-files', 'action.yml', 'lab', 'stacks', ':!*.ts', ':!*.md'], { cwd: ROOT });
  expect(files).toEqual(expect.arrayContaining([...tracked.trim().split('\n'), 'dist/scripts/action/main.js']));
  expect(files.filter((path) => /^test\/|scripts\/dev\/|(^|\/)\.|(?<!\.d)\.ts$/.test(path))).toEqual([]);
});

test('its code imports exactly its dependencies', () => {
  const read = (path: string) => readFileSync(join(installed, path), 'utf8');
  // The HCL grammar is a .wasm file, which is resolved and not imported.
  const specifier =
    /(?:^(?:import|export) (?:.* from )?|\b(?:import|require)\(|GRAMMAR = )["']((?:@[\w-]+\/)?\w[\w:-]*)/gm;
  const imported = files
    .filter((path) => /\.c?js$/.test(path))
    .flatMap((path) => [...read(path).matchAll(specifier)].map(([, name]) => name!))
    .filter((name) => !isBuiltin(name) && name !== 'k3s-rescale');
  expect(new Set(imported)).toEqual(new Set(Object.keys(JSON.parse(read('package.json')).dependencies)));
});

test("the lab's packages are bundled with their licences, and are not installed", () => {
  const licences = readFileSync(join(installed, 'dist/licences.txt'), 'utf8');
  for (const name of [...LAB_PACKAGES, 'protobufjs']) {
    expect(licences).toMatch(new RegExp(`===== ${name} .*\\n[^=]*(Permission|Redistribution|Apache License)`));
    expect(existsSync(join(installed, 'node_modules', name)), name).toBe(false);
  }
});

test('a colleague installs a clone of a new project, whose workflows, schema and typings work', async () => {
  const { env, cloud, close } = await startStackProject();
  onTestFinished(close);
  const store = await startStateServer();
  const [first, cwd] = [scratchDirectory(), scratchDirectory()];
  const team = ['--github', '--backend', 'http', '--backend-config', `address=${store.address}`];
  const flags = ['--name', 'shop', '--allow-from', '203.0.113.7', '--terraform', 'tofu', ...team];
  const { stderr } = await run(command, ['init', ...flags], { cwd: first });
  expect(stderr).not.toContain('whole internet');
  await succeed('/bin/sh', ['-c', `${COMMIT_ALL} && git clone -q . "$0"`, cwd], { cwd: first, env: GIT_USER });
  rmSync(first, { recursive: true });
  expect((await run('git', ['grep', '-l', '-e', home, '-e', first, '-e', 'registry\\.'], { cwd })).stdout).toBe('');

  const npm = ['ci', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'];
  await succeed('npm', npm, { cwd, env: { NODE_EXTRA_CA_CERTS: process.env.CA_CERTS_FOR_NPM } });
  expect(realpathSync(join(cwd, 'node_modules/.bin/k3s-rescale'))).toContain(realpathSync(cwd));
  expect(existsSync(join(cwd, 'node_modules/.bin/cdktf'))).toBe(false);

  const secrets = { HCLOUD_TOKEN: env.HCLOUD_TOKEN, HCLOUD_READ_ONLY_TOKEN: env.HCLOUD_TOKEN, K3S_TOKEN: 'join' };
  const unused = [
    'secrets.KUBECONFIG',
    'secrets.KUBECONFIG_READ_ONLY',
    'secrets.SSH_PRIVATE_KEY',
    'vars.SSH_KNOWN_HOSTS',
  ];
  const context = {
    ...Object.fromEntries(unused.map((name) => [name, ''])),
    ...Object.fromEntries(Object.entries(secrets).map(([name, value]) => [`secrets.${name}`, value])),
    'vars.SSH_PUBLIC_KEY': SSH_KEY,
  };
  const job = { cwd, env: { ...env, TF_VAR_ssh_public_key: 'replaced by the workflow' }, context };
  const runJob = (file: string, name: string) =>
    standInGitHub().runJob(join(cwd, '.github/workflows', file), name, job);
  const deploy = await runJob('apply-on-merge.yml', 'deploy');
  expect(deploy.code, deploy.log).toBe(0);
  expect(cloud.machines()).toHaveLength(3);
  for (const text of ['shop-worker-1', '203.0.113.7/32', SSH_KEY]) expect(store.state()).toContain(text);
  expect(store.state()).not.toContain('0.0.0.0/0');

  await succeed(join(cwd, 'node_modules/.bin/k3s-rescale'), ['set', 'worker/1', 'cax21', '--yes'], { cwd });
  rmSync(join(cwd, 'cdktf.out'), { recursive: true });
  const { log, ...gate } = await runJob('plan-gate.yml', 'gate');
  expect(gate, log).toMatchObject({ code: 0, outputs: { mode: 'resize', node: 'shop-worker-1' } });

  // The installed copy also serves an editor and the TypeScript compiler.
  const read = (path: string) => readFileSync(join(cwd, path), 'utf8');
  expect(JSON.parse(read(/\$schema=(.*)/.exec(read('cluster.yaml'))![1]!)).title).toBe('cluster.yaml');

  mkdirSync(join(cwd, 'node_modules/@types'));
  symlinkSync(join(ROOT, 'node_modules/@types/node'), join(cwd, 'node_modules/@types/node'));
  writeFileSync(join(cwd, 'consumer.mts'), CONSUMER);
  const settings = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2023'];
  await succeed(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc'), ...settings, 'consumer.mts'], {
    cwd,
  });
});

test('the library, the example runbook and the command each resize a node, with no code of the lab or CDKTF', async () => {
  const cwd = scratchDirectory();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(installed, join(cwd, 'node_modules/k3s-rescale'));
  symlinkSync(join(installed, 'node_modules/zx'), join(cwd, 'node_modules/zx'));
  cpSync(join(import.meta.dirname, 'use-library.js'), join(cwd, 'use-library.mjs'));
  cpSync(join(installed, 'examples/runbooks/resize.mjs'), join(cwd, 'resize.mjs'));
  const { url, received } = await startReceiver();
  const env = { ...GIT_USER, RECEIVER: url, LOADED_SCRIPTS: join(cwd, 'loaded.json') };
  const inLab = (script: string, ...args: string[]) =>
    succeed('/bin/sh', ['-c', `. ./lab.env && export K3S_RESCALE_WEBHOOK_URL=$RECEIVER && ${script}`, ...args], {
      cwd: join(cwd, 'lab'),
      env,
    });

  async function node(...args: string[]): Promise<string> {
    const stdout = await inLab(
      'exec "$0" --import "$@"',
      process.execPath,
      join(import.meta.dirname, 'list-loaded.js'),
      ...args,
    );
    const loaded = (JSON.parse(readFileSync(env.LOADED_SCRIPTS, 'utf8')) as string[]).filter((url) =>
      url.includes(installed),
    );
    expect(loaded.join()).toContain('/node_modules/ssh2/');
    expect(loaded.filter((url) => /\/dist\/(lab|stacks|gen)\/|\/node_modules\/(cdktf|constructs)\//.test(url))).toEqual(
      [],
    );
    return stdout;
  }

  await succeed(command, ['lab', 'up', 'lab', '--layout', 'hcl', '--owner', String(process.pid)], { cwd });
  try {
    await inLab(
      'git init -q && touch notes && git add terraform.tfvars notes && git commit -qm first && echo x > notes',
    );
    const tfvars = join(cwd, 'lab/terraform.tfvars');
    writeFileSync(tfvars, readFileSync(tfvars, 'utf8').replace('worker_type = "cax11"', 'worker_type = "cax21"'));
    const outcome = JSON.parse(await node('../use-library.mjs', '.', 'lab-worker-2'));
    expect(outcome).toEqual({
      planned: ['lab-worker-2 to cax21'],
      declined: expect.stringMatching(/^Stopped: Not confirmed\. Nothing was changed\.\n.*3 resizes/s),
      refused: ['max-nodes'],
      stopped: expect.stringMatching(/^NodeFailure: .*the listener broke/s),
      resized: ['lab-worker-2 is cax21'],
      snapshot: expect.stringMatching(/^on-demand-/),
      unreachable: [],
      outcomes: ['stopped', 'refused', 'failed', 'done', 'done'],
      run: expect.stringContaining('-apply-'),
    });
    const eventsOf = (id: string) => received.filter((message) => message.run === id).map(({ event }) => event);
    expect(eventsOf(outcome.run)).toEqual(['started', 'node-finished', 'finished']);

    const unattended = await inLab('"$0" ../resize.mjs lab-worker-1 cax21 </dev/null 2>&1; echo $?', process.execPath);
    expect(unattended).toBe('There is no terminal to ask in. Add --yes.\n2\n');
    const printed = await node('../resize.mjs', 'lab-worker-1', 'cax21', '--yes');
    expect(printed).toMatch(/The snapshot is in .*before-cax21[^]*lab-worker-1: cax11 to cax21, verified/);
    expect(await inLab('git log -1 --format=%s --name-only')).toBe(
      'Resize lab-worker-1 to cax21\n\nterraform.tfvars\n',
    );

    await node(command, 'apply', '--yes');
    expect(eventsOf(received.at(-1)!.run)).toEqual(eventsOf(outcome.run));
    const { summary } = JSON.parse(await succeed(command, ['lab', 'ledger', 'lab'], { cwd }));
    expect(summary).toMatchObject({ typeChanges: 3, hardPowerCuts: 0, serversOff: [], nodesCordoned: [] });
  } finally {
    await succeed(command, ['lab', 'down', 'lab'], { cwd });
  }
});

test('the demo resizes four nodes and sets their reservations from an empty directory, and leaves nothing', async () => {
  const { demo, leftovers } = startDemo();
  const { code, stdout, output } = await demo.finished;
  expect(code, output).toBe(0);
  const rows = stdout.split('\n').filter((line) => /^lab-\S+ +cax11 \S+ cax21 .* 3\d\.\d \S+ 7\d\.\d /.test(line));
  expect(rows, stdout).toHaveLength(4);
  expect(output).toMatch(/\$ k3s-rescale recommend[^]*rehearsal passed: 4 nodes[^]*\$ k3s-rescale apply/);
  expect(output.match(/ is done: cax11 |: ok \(/g), 'one line per node, and no steps').toEqual(
    Array(4).fill(' is done: cax11 '),
  );
  for (const row of rows) expect(row, 'reserved memory').toMatch(/ 800 MiB$/);
  await expect.poll(leftovers, PATIENTLY).toEqual([]);
});

test('Ctrl-C in the middle of a resize ends the demo, and leaves nothing', async () => {
  const { demo, leftovers } = startDemo();
  await demo.printed(/ is done: /);
  expect(leftovers()).not.toEqual([]);
  demo.signal('SIGINT');
  const { code, stdout, stderr } = await demo.finished;
  expect({ code, stdout }, stderr).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/Stopped by SIGINT\.\n$/);
  await expect.poll(leftovers, PATIENTLY).toEqual([]);
});

/** With a temporary directory of its own, whose name in the environment also marks each process that it starts. */
function startDemo() {
  const directory = scratchDirectory();
  const demo = start(command, ['demo'], { cwd: directory, env: { TMPDIR: directory } });
  const processes = () => processesMentioning(directory).map(({ pid, argv }) => `${pid} ${argv}`);
  return { demo, leftovers: () => [...readdirSync(directory), ...processes()] };
}
