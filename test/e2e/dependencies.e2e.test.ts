// Servers that depend on a first control plane, and one whose type Terraform is told to ignore.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/command.js';
import { expectCleanLedger, type Lab, startOwnLab } from '../support/lab.js';
import { editText, expectAtRest, expectEmptyPlan, expectExit, query } from '../support/resize.js';
import { part } from '../support/story.js';

let lab: Lab;

const lastLine = (text: string) => text.trimEnd().split('\n').at(-1);
const setVariable = (name: string, value: unknown) =>
  editText(lab, 'terraform.tfvars', new RegExp(`${name} +=.*`), `${name} = ${JSON.stringify(value)}`);

test('every refusal and warning has a remedy that leads to a clean roll', async () => {
  lab = await startOwnLab({ layout: 'hcl', module: join(ROOT, 'test/fixtures/modules/joiners') });

  await part('a shorter list is a warning that names the node, and not "Nothing to do"', async () => {
    const putBack = setVariable('worker_types', ['cax11']);
    const { stdout, stderr } = expectExit(await lab.cli(['apply', '--yes']), 0);
    expect(stderr).toMatch(
      /destroys-nodes.*delete 1 live node \(lab-worker-1\).*"k3s-rescale scale --accept delete-server"/,
    );
    expect(stdout).not.toMatch(/Nothing to do|usual deploy/);
    expect(lastLine(stdout)).toMatch(/^WARNING: a plain Terraform apply would delete 1 live node \(lab-worker-1\)/);
    putBack();
  });

  await part('plan, status and the gate name ignore_changes as the reason why no resize is pending', async () => {
    setVariable('pinned_type', 'cax21');
    const cause = /says cax21 and the server is cax11, but main\.tf:\d+ has ignore_changes for server_type/;
    const { stdout } = expectExit(await lab.cli(['plan']), 0);
    expect(stdout).toMatch(cause);
    expect(stdout).not.toContain('Nothing to do');
    expect((await query(lab, ['status', '--no-ssh'], 1)).drift).toMatchObject([
      { node: 'lab-pinned-0', kind: 'type-ignored', message: expect.stringMatching(cause) },
    ]);
    expectExit(await lab.terraform(['plan', '-out=tfplan']), 0);
    const gate = expectExit(await lab.cli(['assert-plan', 'tfplan', '--expect', 'resize']), 1);
    expect(gate.stdout).toMatch(/hcloud_server\.pinned: the configuration says cax21.*ignore_changes/);
    editText(lab, 'main.tf', '[user_data, server_type]', '[user_data]');
  });

  await part('a node is refused without the one that it depends on, with the command that resizes that', async () => {
    setVariable('control_plane_type', 'cax21');
    setVariable('worker_types', ['cax21', 'cax11']);
    const { concerns } = await query(lab, ['plan', 'lab-worker-0', 'lab-joiner-1'], 1);
    const remedy = 'Run "k3s-rescale apply lab-seed-0" first, then run this again.';
    expect(concerns.filter(({ severity }: { severity: string }) => severity === 'refusal')).toMatchObject([
      { rule: 'target-pulls-in', remedy },
      { rule: 'target-pulls-in', remedy },
    ]);
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });
  });

  await part('named together they go in the order of their dependency, and the last line counts the rest', async () => {
    const { stdout, output } = expectExit(await lab.cli(['apply', 'lab-worker-0', 'lab-seed-0', '--yes']), 0);
    expect(stdout).toMatch(/lab-seed-0[^]*lab-worker-0/);
    expect(output).not.toContain('Left for your usual deploy');
    expect(lastLine(stdout)).toMatch(/^3 resizes remain\. Do not run a plain Terraform apply/);
    expectCleanLedger(await lab.ledger(), { typeChanges: 2 });
  });

  await part('the rest is rolled, with the node that no longer ignores its type', async () => {
    const { stdout } = expectExit(await lab.cli(['apply', '--yes']), 0);
    expect(lastLine(stdout)).toBe('Done: 3 nodes resized, and verified.');
    expectCleanLedger(await lab.ledger(), { typeChanges: 5 });
    await expectAtRest(lab);
    await expectEmptyPlan(lab);
  });

  const further = ['lab-worker-0', 'lab-seed-0', '--to', 'cax31', '--write'];
  await part('a change that a node depends on is refused before its edit, and -target clears it', async () => {
    const range = 'ip_range = "10.0.0.0/16"';
    editText(lab, 'main.tf', range, `${range}\n  labels = { team = "a" }`);
    const { stdout } = expectExit(await lab.cli(['plan', ...further]), 1);
    const [target] = /-target=[\w.]+/.exec(stdout) ?? [''];
    expect(target).toBe('-target=hcloud_network.cluster');
    expectExit(await lab.terraform(['apply', target, '-auto-approve']), 0);
  });

  await part('--to --write goes in the order of dependency too', async () => {
    const { stdout } = expectExit(await lab.cli(['apply', ...further, '--yes']), 0);
    expect(stdout).toMatch(/lab-seed-0[^]*lab-worker-0/);
    const typeChangesByServer = expect.objectContaining({ 'lab-seed-0': 2, 'lab-worker-0': 2 });
    expectCleanLedger(await lab.ledger(), { typeChanges: 7, typeChangesByServer });
    await expectEmptyPlan(lab);
  });
});
