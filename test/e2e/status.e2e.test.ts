import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectCleanLedger, type Lab, startOwnLab } from '../support/lab.js';
import { expectAtRest, expectEmptyPlan, expectExit, query } from '../support/resize.js';
import { part } from '../support/story.js';

let lab: Lab;

const FIRST = 'lab-worker-nbg1-0';

test('status and types follow a node that is resized in the console', async () => {
  lab = await startOwnLab({ workers: 2 });

  await part('with no token or no kubeconfig the rest is shown, and agreement is not claimed', async () => {
    const noToken = await query(lab, ['status'], 1, { env: { HCLOUD_TOKEN: '' } });
    expect(noToken).toMatchObject({ ok: false, drift: [], unreachable: [{ source: 'hetzner' }] });
    expect(noToken.nodes[0]).toMatchObject({ name: FIRST, state: { type: 'cax11' }, guest: { cores: 2 } });

    const { stdout } = expectExit(await lab.cli(['status', '--kubeconfig', '/dev/null']), 1);
    expect(stdout).toMatch(/^lab-worker-nbg1-0 +cax11 +cax11 +cax11 +\? +running$/m);
    expect(stdout).toContain('drift cannot be ruled out');
  });

  await part('a resize in the console is named and not undone; adopted, it is mended with no power cycle', async () => {
    await lab.fault('filesystem-not-grown', FIRST);
    await lab.fault('resized-in-console', FIRST);
    await lab.clearFaults();
    await lab.resetLedger();
    const { stdout } = expectExit(await lab.cli(['status']), 1);
    expect(stdout).toContain(`DRIFT [resized-outside] ${FIRST}: it was resized from cax11 to cax21`);
    for (const kind of ['storage-lags', 'state-lags', 'label-lags']) expect(stdout).toContain(`[${kind}] ${FIRST}`);
    expect(stdout.split('\n').filter((line) => line.length > 80)).toEqual([]);

    const refused = expectExit(await lab.cli(['apply', '--yes', '--accept', 'downsize']), 1);
    expect(refused.stderr).toContain('outside Terraform, and the configuration would undo that');
    const before = readFileSync(join(lab.dir, 'cluster.yaml'), 'utf8');
    expect(expectExit(await lab.cli(['status', '--adopt']), 2).stderr).toMatch(/^\+.*serverType: cax21[^]*Add --yes/m);
    expect(readFileSync(join(lab.dir, 'cluster.yaml'), 'utf8')).toBe(before);
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });

    expectExit(await lab.cli(['status', '--adopt', '--yes']), 0);
    expectExit(await lab.cli(['apply', '--yes']), 0);
    expectCleanLedger(await lab.ledger(), {
      typeChanges: 0,
      cordons: 1,
      k3sRestarts: 1,
      evictions: 0,
      hetznerWrites: 0,
    });
    expect((await query(lab, ['status'], 0)).totals).toMatchObject({
      nodes: 3,
      hetzner: { cores: 8, memoryGb: 16, diskGb: 160 },
      capacity: { cores: 8 },
      monthlyCost: { net: 22.47 },
    });
    await expectAtRest(lab);
    await expectEmptyPlan(lab);
  });

  await part('types lists what a node can become, and not what its disk has outgrown', async () => {
    const { groups } = await query(lab, ['types', FIRST], 0);
    expect(groups).toMatchObject([{ nodes: [FIRST], choices: [{ type: 'cax31' }, { type: 'cax41' }] }]);
  });
});
