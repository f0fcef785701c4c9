// The tarball, installed outside the checkout with nothing but its own dependencies. It is also the test of the demo.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Options, ROOT, run, scratchDirectory, start } from '../support/command.js';

const CONSUMER = `
import { inspectPlan, readPlan, type Verdict } from 'k3s-rescale/inspector';
import { type NodeResult, resize } from 'k3s-rescale/runbooks';
import { App, ClusterStack, readCluster } from 'k3s-rescale/stacks';

export const stack = new ClusterStack(new App(), 'prod', readCluster());
export const verdict: Verdict = inspectPlan(readPlan(Buffer.from('{}')), { expect: 'resize' });
export const results: NodeResult[] = await resize({ to: 'cax21', accept: ['api-downtime'], confirm: () => true });
// @ts-expect-error -- there is no such risk
await resize({ accept: ['everything'], confirm: () => true });
`;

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

test('a project made by init synthesises, finds its schema, and type-checks against the exports', async () => {
  const cwd = scratchDirectory();
  const read = (path: string) => readFileSync(join(cwd, path), 'utf8');
  await succeed(command, ['init'], { cwd });
  await succeed('/bin/sh', ['-c', JSON.parse(read('cdktf.json')).app], { cwd });
  expect(Object.keys(JSON.parse(read('cdktf.out/stacks/prod/cdk.tf.json')).resource.hcloud_server)).toHaveLength(3);
  expect(JSON.parse(read(/\$schema=(.*)/.exec(read('cluster.yaml'))![1]!)).title).toBe('cluster.yaml');

  mkdirSync(join(cwd, 'node_modules/@types'));
  symlinkSync(join(ROOT, 'node_modules/@types/node'), join(cwd, 'node_modules/@types/node'));
  writeFileSync(join(cwd, 'consumer.mts'), CONSUMER);
  const settings = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2023'];
  await succeed(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc'), ...settings, 'consumer.mts'], {
    cwd,
  });
});

test('the library resizes a node of a lab, once it is confirmed', async () => {
  const cwd = scratchDirectory();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(installed, join(cwd, 'node_modules/k3s-rescale'));
  cpSync(join(import.meta.dirname, 'use-library.js'), join(cwd, 'use-library.mjs'));
  await succeed(command, ['lab', 'up', 'lab', '--layout', 'hcl', '--owner', String(process.pid)], { cwd });
  try {
    const tfvars = join(cwd, 'lab/terraform.tfvars');
    writeFileSync(tfvars, readFileSync(tfvars, 'utf8').replace('worker_type = "cax11"', 'worker_type = "cax21"'));
    const script = '. lab/lab.env && exec "$0" use-library.mjs lab lab-worker-2';
    expect(JSON.parse(await succeed('/bin/sh', ['-c', script, process.execPath], { cwd }))).toEqual({
      planned: ['lab-worker-2 to cax21'],
      declined: expect.stringMatching(/^Not confirmed\. Nothing was changed\.\n.*3 resizes remain/s),
      stopped: expect.stringContaining('the listener broke'),
      resized: ['lab-worker-2 is cax21'],
      snapshot: expect.stringMatching(/^on-demand-/),
    });
    const { summary } = JSON.parse(await succeed(command, ['lab', 'ledger', 'lab'], { cwd }));
    expect(summary).toMatchObject({ typeChanges: 1, hardPowerCuts: 0, serversOff: [], nodesCordoned: [] });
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
  for (const row of rows) expect(row, 'reserved memory').toMatch(/ 800 MiB$/);
  await expect.poll(leftovers, { timeout: 30_000 }).toEqual([]);
});

test('Ctrl-C in the middle of a resize ends the demo, and leaves nothing', async () => {
  const { demo, leftovers } = startDemo();
  await demo.printed(/shut down: ok/);
  expect(leftovers()).not.toEqual([]);
  demo.signal('SIGINT');
  const { code, stdout, stderr } = await demo.finished;
  expect({ code, stdout }, stderr).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/Stopped by SIGINT\.\n$/);
  await expect.poll(leftovers, { timeout: 30_000 }).toEqual([]);
});

/** With a temporary directory of its own, whose name in the environment also marks each process that it starts. */
function startDemo() {
  const directory = scratchDirectory();
  const demo = start(command, ['demo'], { cwd: directory, env: { TMPDIR: directory } });
  return { demo, leftovers: () => [...readdirSync(directory), ...processesMentioning(directory)] };
}

function processesMentioning(text: string): string[] {
  return (existsSync('/proc') ? readdirSync('/proc') : [])
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const [argv, environment] = ['cmdline', 'environ'].map((file) => readFileSync(`/proc/${pid}/${file}`, 'utf8'));
        return `${argv}${environment}`.includes(text) ? [`${pid} ${argv}`] : [];
      } catch {
        // It has ended, or is another user's.
        return [];
      }
    });
}
