// A reader follows the manual on one small lab. The lines come from the pages, so a page that is wrong fails here.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildProgram } from '../../scripts/cli/program.js';
import { expectCleanLedger, type Lab, startOwnLab } from '../support/lab.js';
import { argumentsOf, blocksOf, leavesOf, linesOf, nameOf } from '../support/manual.js';
import { part } from '../support/story.js';

const commandsThatAsk = leavesOf(await buildProgram(() => true))
  .filter(({ options }) => options.some(({ long }) => long === '--yes'))
  .map(nameOf);

let lab: Lab;

test("the manual's commands work, page after page", async () => {
  lab = await startOwnLab({ workers: 2 });

  await part('README: the way in for an existing cluster resizes the node that was edited', async () => {
    const output = await follow('README.md', 'k3s-rescale doctor', [
      [/^(cd|export) .*/, ''],
      [/^\$EDITOR .*/, 'k3s-rescale set worker-nbg1/0 cax21'],
    ]);
    expect(output).toContain('addresses and volumes: ok');
    expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
  });

  await part('pull-requests: one edit, and the merge job resizes that node', async () => {
    await follow('docs/pull-requests.md', '--expand', [
      [' --pr', ''],
      ['worker-nbg1/0', 'worker-nbg1/1'],
    ]);
    await follow('docs/pull-requests.md', '--max-nodes');
    expectCleanLedger(await lab.ledger(), { typeChanges: 2 });
  });

  await part('resize and reports: the rest of the cluster, and the record of it', async () => {
    await follow('docs/resize.md', 'plan --to');
    expectCleanLedger(await lab.ledger(), { typeChanges: 3 });

    const { id } = JSON.parse((await lab.cli(['report', '--format', 'json'])).stdout);
    await follow('docs/reports.md', 'report --list', [['3fa1', id]]);
    expect(readFileSync(join(lab.dir, 'resize.html'), 'utf8')).toContain('lab-control-plane-0');
  });

  await part('kubelet: the reference settings are rolled out and verified', async () => {
    appendFileSync(join(lab.dir, 'cluster.yaml'), blocksOf('docs/kubelet.md', 'yaml')[0]!);
    expect(await follow('docs/kubelet.md', 'kubelet verify', [['24h', '1s']])).toContain('Passed after');
    expect(await follow('docs/kubelet.md', '--print')).toContain('kube-reserved=');
  });

  await part('snapshots: one is taken, and its restore rehearsed', async () => {
    const output = await follow('docs/snapshots.md', '--dry-run', [[/.* restore .*/, '']]);
    const [name] = /before-upgrade-[\w-]+/.exec(output)!;
    const rehearsal = await follow('docs/snapshots.md', '--dry-run', [
      [/.* (snapshot|--accept) .*/, ''],
      [/before-upgrade-\S+/, name],
    ]);
    expect(rehearsal).toContain('--cluster-reset');
  });

  await part('status and lab: nothing is left to adopt or to do', async () => {
    expect(await follow('docs/status.md', '--adopt')).toContain('Nothing to do');
    expect(await follow('docs/lab.md', 'lab ssh', [[/^ssh .*/, '']])).toMatch(/ 7\dG /);
    expect(await follow('docs/lab.md', '--clear')).toContain('All faults are off');
    expectCleanLedger(await lab.ledger(), { typeChanges: 3 });
  });
});

/** Runs the page's first `sh` block that mentions `cue`, with the reader's own names put in and each question answered. */
async function follow(page: string, cue: string, changes: [string | RegExp, string][] = []): Promise<string> {
  const block = blocksOf(page, 'sh').find((each) => each.includes(cue));
  expect(block, `${page} has no block with "${cue}"`).toBeDefined();
  let printed = '';
  for (const written of linesOf(block!)) {
    const line = changes.reduce((text, [from, to]) => text.replace(from, to), written);
    const asks = commandsThatAsk.some((name) => `${argumentsOf(line)?.join(' ')} `.startsWith(`${name} `));
    const { code, output } = await lab.run('sh', ['-c', asks ? `${line} --yes` : line]);
    expect(code, `${page}: ${line}\n${output}`).toBe(0);
    printed += output;
  }
  return printed;
}
