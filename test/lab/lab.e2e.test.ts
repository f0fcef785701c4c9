import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { cli } from '../support/command.js';
import { expectCleanLedger, processesOf, startOwnLab, type Lab } from '../support/lab.js';
import { part } from '../support/story.js';

const PATIENTLY = { timeout: 180_000, interval: 100 };
const nodeNames = async (lab: Lab) => (await lab.kubectl(['get', 'nodes', '-o', 'name'])).trim().split('\n');
const summaryOf = async (lab: Lab) => (await lab.ledger()).summary;

test('two labs run side by side, from up to down', async () => {
  const [stack, plain] = await Promise.all([
    startOwnLab({ name: `the "lab's" $HOME` }),
    startOwnLab({ layout: 'hcl', terraform: 'terraform', datastore: 'sqlite', workers: 2 }),
  ]);

  await part('they start with empty ledgers', async () => {
    for (const lab of [stack, plain]) {
      expectCleanLedger(await lab.ledger(), { typeChanges: 0, maxNodesOut: 0, minReadyPostgres: 2, hetznerCalls: 0 });
    }
  });

  await part('they each have their own servers and Nodes', async () => {
    const names = ['lab-control-plane-0', 'lab-worker-nbg1-0', 'lab-worker-nbg1-1', 'lab-worker-nbg1-2'];
    expect(stack.servers.map(({ name }) => name)).toEqual(names);
    expect(await nodeNames(stack)).toEqual(names.map((name) => `node/${name}`));
    expect(await nodeNames(plain)).toEqual(['node/lab-control-plane-0', 'node/lab-worker-0', 'node/lab-worker-1']);
    expect((await stack.hetzner('/servers')).servers).toHaveLength(4);
    expect((await plain.hetzner('/servers')).servers).toHaveLength(3);
  });

  await part('they have nothing to plan, also from a second checkout', async () => {
    for (const project of [stack, stack.secondCheckout(), plain, plain.secondCheckout()]) {
      const plan = await project.terraform(['plan', '-detailed-exitcode', '-no-color']);
      expect(plan).toMatchObject({ code: 0, stdout: expect.stringContaining('No changes') });
    }
  });

  await part('they put the command on the PATH, and reach a guest with it', async () => {
    const result = await stack.run('k3s-rescale', ['lab', 'ssh', '.', 'worker-nbg1/1', 'nproc; cat; exit 3'], {
      input: 'typed',
    });
    expect(result).toMatchObject({ code: 3, stdout: '2\ntyped' });
  });

  await part('they have the datastore that was asked for', async () => {
    const list = 'ls /var/lib/rancher/k3s/server/db';
    // A server on SQLite has an etcd directory too.
    const { stdout } = await stack.ssh('control-plane/0', list);
    expect(stdout).toContain('etcd');
    expect(stdout).not.toContain('state.db');
    expect((await plain.ssh('control-plane/0', list)).stdout).toContain('state.db');
  });

  await part('they refuse a second lab in the same directory', async () => {
    const result = await cli(['lab', 'up', stack.dir]);
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('A lab is still running') });
    expect(await nodeNames(stack)).toHaveLength(4);
  });

  await part('a mistyped node gets a suggestion', async () => {
    const result = await cli(['lab', 'fault', stack.dir, 'never-boots', 'worker/1']);
    expect(result).toMatchObject({
      code: 2,
      stderr: 'The lab has no node "worker/1". Did you mean "worker-nbg1/1"?\n',
    });
  });

  await part('faults are on in one lab alone, until they are cleared', async () => {
    const write = (lab: Lab) => lab.hetzner(`/servers/${lab.servers[0]!.id}`, { method: 'PUT', body: '{}' });
    await stack.fault('read-only-token');
    expect(await write(stack)).toHaveProperty('error');
    expect(await write(plain)).toHaveProperty('server');
    await stack.clearFaults();
    expect(await write(stack)).toHaveProperty('server');
  });

  await part('resized-in-console returns with the first worker back, and bigger', async () => {
    await stack.resetLedger();
    await stack.fault('resized-in-console');
    expect(await stack.kubectl(['get', 'node', 'lab-worker-nbg1-0', '-o', 'jsonpath={.status.capacity.cpu}'])).toBe(
      '4',
    );
    const { server } = await stack.hetzner(`/servers/${stack.servers[1]!.id}`);
    expect(server).toMatchObject({ status: 'running', primary_disk_size: 80, server_type: { name: 'cax21' } });
    expect(await summaryOf(stack)).toMatchObject({
      typeChangesByServer: { 'lab-worker-nbg1-0': 1 },
      maxNodesOut: 1,
      hardPowerCuts: 0,
      shutdownsWithoutCordon: 1,
    });
  });

  await part('the ledger finds no fault with a careful resize by hand', async () => {
    const { name, id } = stack.servers[2]!;
    const act = (action: string, body = {}) =>
      stack.hetzner(`/servers/${id}/actions/${action}`, { method: 'POST', body: JSON.stringify(body) });
    const until = (look: () => Promise<unknown>, value: unknown) => expect.poll(look, PATIENTLY).toEqual(value);
    await until(() => stack.kubectl(['get', 'clusters', '-n', 'db', '-o', 'jsonpath={..readyInstances}']), '2');
    await stack.resetLedger();

    await stack.kubectl(['drain', name, '--ignore-daemonsets', '--delete-emptydir-data']);
    await until(async () => (await stack.hetzner(`/servers/${id}`)).server.volumes, []);
    await until(async () => (await act('shutdown')).error, undefined);
    await until(async () => (await act('change_type', { server_type: 'cax21', upgrade_disk: true })).error, undefined);
    await until(() => stack.kubectl(['get', 'node', name, '-o', 'jsonpath={.status.capacity.cpu}']), '4');
    await stack.kubectl(['uncordon', name]);
    await until(async () => (await summaryOf(stack)).nodesCordoned, []);

    const ledger = await stack.ledger();
    expectCleanLedger(ledger, { typeChanges: 1, maxNodesOut: 1, cordons: 1 });
    expect(ledger.summary.evictions).toBeGreaterThan(0);
    expect(ledger.summary.cordonedMsByNode[name]).toBeGreaterThan(0);
  });

  await part('the ledger sees what a bare apply does to a pool', async () => {
    const file = join(plain.dir, 'terraform.tfvars');
    writeFileSync(file, readFileSync(file, 'utf8').replace(/(worker_type +=) "cax11"/, '$1 "cax21"'));
    expect(await plain.terraform(['apply', '-auto-approve'])).toMatchObject({ code: 0 });
    const ledger = await plain.ledger();
    expect(ledger.summary).toMatchObject({
      maxNodesOut: 2,
      hardPowerCuts: 2,
      shutdownsWithoutCordon: 2,
      volumesAtShutdown: 2,
      typeChanges: 2,
      minReadyPostgres: 0,
    });
    expect(ledger.summary.podsAtShutdown).toBeGreaterThan(2);
    expect(() => expectCleanLedger(ledger, { typeChanges: 2 })).toThrow();
  });

  await part(
    "lab down ends one lab's processes and not the other's, keeps the project, and can be repeated",
    async () => {
      expect(await processesOf(plain.dir)).not.toEqual([]);
      expect(await cli(['lab', 'down', plain.dir])).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('has ended'),
      });
      expect(await processesOf(plain.dir)).toEqual([]);
      expect(readdirSync(plain.dir)).toEqual(expect.arrayContaining(['main.tf', 'terraform.tfstate', 'rescale.yaml']));
      expect(await cli(['lab', 'down', plain.dir])).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('No lab'),
      });
      expect(await cli(['lab', 'ledger', plain.dir])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('No lab'),
      });
      expect(await nodeNames(stack)).toHaveLength(4);
    },
  );

  await part('lab down finds what a killed daemon left running', async () => {
    const daemon = (await processesOf(stack.dir)).find(({ command }) => command.includes('daemon.js'))!;
    process.kill(daemon.pid, 'SIGKILL');
    await vi.waitFor(async () => expect(await processesOf(stack.dir)).not.toContainEqual(daemon), PATIENTLY);
    expect(await cli(['lab', 'down', stack.dir])).toMatchObject({ code: 0 });
    expect(await processesOf(stack.dir)).toEqual([]);
    expect(existsSync(join(stack.dir, '.lab/run'))).toBe(false);
  });
});
