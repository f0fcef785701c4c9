import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { start } from '../support/command.js';
import { expectCleanLedger, startOwnLab } from '../support/lab.js';
import { PATIENTLY } from '../support/manifests.js';
import { startReceiver } from '../support/receiver.js';
import { expectAtRest, expectExit, query } from '../support/resize.js';
import { part } from '../support/story.js';

test('the default lab is found too small, and gets the advised type once that is in stock', async () => {
  const [lab, webhook] = await Promise.all([startOwnLab(), startReceiver()]);
  const setStock = async (stock: string) => expectExit(await lab.cli(['lab', 'stock', '.', 'cax21', stock]), 0);

  await part('a read-only token is enough to learn that the workers need cax21', async () => {
    await lab.fault('read-only-token');
    const { stdout } = expectExit(await lab.cli(['recommend']), 0);
    expect(stdout).toMatch(/memory in use +█{16}░{4} +80%/);
    expect(stdout).toContain('It does not survive losing a node: without lab-worker-nbg1-');
    expect(stdout).toMatch(/^ {2}Too small: /m);
    expect(stdout).toMatch(
      /cax21 .*in place\): 31\.47 EUR per month, 13\.50 more.*\n +k3s-rescale apply worker-nbg1 --to cax21$/m,
    );
    expect(stdout).toMatch(/^ +k3s-rescale replace worker-nbg1 --to cx33 --accept delete-server$/m);
    expect(stdout).toMatch(/^ +k3s-rescale scale worker-nbg1 \d$/m);
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });
    await lab.clearFaults();
  });

  await part('its printed command waits for stock with nothing held, and then resizes the pool', async () => {
    await setStock('sold-out');
    const [{ options }] = (await query(lab, ['recommend', 'worker-nbg1'], 0)).pools;
    const inPlace = options.find(({ kind }: { kind: string }) => kind === 'resize');
    expect(inPlace).toMatchObject({
      type: 'cax21',
      inStock: false,
      command: expect.stringContaining('--wait-for-stock'),
    });
    const env = { ...lab.env, K3S_RESCALE_WEBHOOK_URL: webhook.url };
    const run = start('sh', ['-c', `${inPlace.command} --yes`], { cwd: lab.dir, env });
    await run.printed(/Waiting until/);
    await lab.resetLedger();
    await vi.waitFor(async () => expect((await lab.ledger()).summary.hetznerCalls).toBeGreaterThan(1), PATIENTLY);
    const { events } = await lab.ledger();
    expect(new Set(events.map((event) => ('path' in event ? event.path : event.type)))).toEqual(
      new Set(['/server_types']),
    );
    await expectAtRest(lab);

    await setStock('available');
    expect(expectExit(await run.finished, 0).stdout).toContain('Done: 3 nodes resized');
    expectCleanLedger(await lab.ledger(), { typeChanges: 3 });
    expect(webhook.received.map(({ event }) => event).slice(0, 2)).toEqual(['waiting', 'started']);
    expect(await query(lab, ['report'], 0)).toMatchObject({
      outcome: 'done',
      plannedTurns: 3,
      cost: { done: { net: 13.5 } },
    });
  });

  await part('then the size is right, and kubelet check takes the printed settings', async () => {
    const { stdout } = expectExit(await lab.cli(['recommend']), 0);
    expect(stdout.match(/The size is right/g)).toHaveLength(2);
    expect(stdout).toContain('It survives losing a node');
    appendFileSync(join(lab.dir, 'cluster.yaml'), stdout.slice(stdout.indexOf('\nkubelet:\n')));
    const checked = expectExit(await lab.cli(['kubelet', 'check']), 0);
    expect(checked.stdout).toMatch(/kubeReserved\.memory .* 300Mi/);
    expect(checked.stdout).not.toContain('warning');
  });
});
