// The smoke run of `npm test`: the reference story with Terraform. The demo's test tells it with OpenTofu.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type Options, scratchDirectory } from '../support/command.js';
import { expectCleanLedger, type Lab, startOwnLab } from '../support/lab.js';
import { editYaml, expectAtRest, expectEmptyPlan, expectExit, serverOf } from '../support/resize.js';
import { part } from '../support/story.js';

let lab: Lab;

const APPLY = ['apply', '--to', 'cax21', '--yes', '--accept', 'api-downtime'];
const clusterYaml = () => readFileSync(join(lab.dir, 'cluster.yaml'), 'utf8');

const MISSING: [flags: string[], env: Options['env'], message: string][] = [
  [[], { HCLOUD_TOKEN: undefined }, 'HCLOUD_TOKEN is not set'],
  [['--kubeconfig', 'nowhere'], {}, 'nowhere'],
  [['--ssh-key', 'no-key'], {}, 'no-key'],
  [['--terraform', 'no-tofu'], {}, 'no-tofu was not found'],
  [['worker-ngb1'], {}, 'Did you mean "worker-nbg1"?'],
];

test('the reference cluster is planned, resized and then left alone', async () => {
  lab = await startOwnLab({ terraform: 'terraform', name: "it's a lab" });

  await part(
    'plan shows the order, sizes, cost and downtime, and nothing short of full consent changes anything',
    async () => {
      const before = clusterYaml();
      const { stdout } = expectExit(await lab.cli(['plan', '--to', 'CAX21']), 0);
      expect(stdout).toMatch(/1 +lab-worker-nbg1-0 +cax11 → cax21 +2 → 4 +4 → 8 GB +40 → 80 GB +\+4\.50 \/ \+5\.36/);
      expect(stdout).toMatch(/4 +lab-control-plane-0 /);
      expect(stdout).toContain('+18.00 EUR per month net, +21.42 gross');
      expect(stdout).toContain('cannot be undone');
      expect(stdout).toContain('API downtime: while lab-control-plane-0 is out');

      expect(expectExit(await lab.cli(['apply', '--to', 'cax21', '--yes']), 1).stderr).toContain(
        '--accept api-downtime',
      );
      expect(expectExit(await lab.cli(APPLY.filter((word) => word !== '--yes')), 2).stderr).toContain('Add --yes');
      expect(clusterYaml()).toBe(before);
      expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });
    },
  );

  await part('whatever is missing is named', async () => {
    for (const [flags, env, message] of MISSING) {
      expect(expectExit(await lab.cli([...APPLY, ...flags], { env }), 2).stderr).toContain(message);
      expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });
    }
  });

  await part('one command resizes the whole cluster, and a second changes nothing', async () => {
    const ids = async (kind: string) =>
      (await lab.hetzner(`/${kind}`))[kind].map(({ id }: { id: number }) => id).sort();
    const before = [await ids('servers'), await ids('volumes')];
    const TMPDIR = scratchDirectory();
    const { output } = expectExit(await lab.cli([...APPLY, '--verbose'], { env: { TMPDIR } }), 0);

    expect([await ids('servers'), await ids('volumes')]).toEqual(before);
    for (const server of (await lab.hetzner('/servers')).servers) {
      expect(server).toMatchObject({ status: 'running', server_type: { name: 'cax21' }, primary_disk_size: 80 });
    }
    const ledger = await lab.ledger();
    expectCleanLedger(ledger, { typeChanges: 4, k3sRestarts: 0 });
    expect(Object.keys(ledger.summary.typeChangesByServer).at(-1)).toBe('lab-control-plane-0');
    await expectAtRest(lab, TMPDIR);
    for (const secret of [lab.env.HCLOUD_TOKEN, lab.env.TF_VAR_k3s_token]) expect(output).not.toContain(secret);

    const snapshots = join(lab.dir, '.k3s-rescale/snapshots');
    const copies = readdirSync(snapshots).filter((name) => /^pre-cax21-.*\d$/.test(name));
    expect(copies, 'one for the run, one for the control plane').toHaveLength(2);
    expect(statSync(join(snapshots, copies[0]!)).mode & 0o777).toBe(0o600);
    expect((await lab.ssh('control-plane/0', 'k3s etcd-snapshot ls')).stdout).toContain(copies[0]);

    await lab.resetLedger();
    expect(expectExit(await lab.cli(APPLY), 0).stdout).toContain('Nothing to do');
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });
    await expectEmptyPlan(lab);
  });

  await part(
    'with --keep-disk the disk stays; a stale checkout does not undo that resize; keepDisk off alone is named',
    async () => {
      const restore = editYaml(lab, 'cluster.yaml', {});
      const stale = lab.secondCheckout();
      const { stdout } = expectExit(
        await lab.cli(['apply', '--to', 'cax31', 'worker-nbg1/2', '--keep-disk', '--yes']),
        0,
      );
      expect(stdout).toContain('lab-worker-nbg1-2: the disk stayed at 80 GB');
      expect(await serverOf(lab, 'lab-worker-nbg1-2')).toMatchObject({
        server_type: { name: 'cax31' },
        primary_disk_size: 80,
      });

      expect(expectExit(await stale.cli(['apply', '--yes']), 1).stderr).toContain('this configuration would undo that');

      restore();
      expectExit(await lab.cli(['set', 'worker-nbg1/2', 'cax31', '--yes']), 0);
      expect(expectExit(await lab.cli(['apply', '--yes']), 0).stderr).toContain(
        'keepDisk off for lab-worker-nbg1-2 has no effect',
      );
      expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
    },
  );
});
