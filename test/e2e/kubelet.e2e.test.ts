// What takes a guest's real files and a real API server. Kills and abort are in test/simulation/kubelet.test.ts.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REFERENCE_SETTINGS, sectionText } from '../../model/kubelet/section.js';
import { expectReferenceKubelets, nodesWith } from '../support/kubelet.js';
import { expectCleanLedger, type Lab, startOwnLab } from '../support/lab.js';
import { editText, expectAtRest, expectEmptyPlan, expectExit, query } from '../support/resize.js';
import { part } from '../support/story.js';

const APPLY = ['kubelet', 'apply', '--yes', '--accept', 'api-downtime'];
const TIGHT = ['--accept', 'tight-memory'];
const DROP_INS = '/etc/rancher/k3s/config.yaml.d';
const UNTOUCHED = { typeChanges: 0, evictions: 0, hetznerWrites: 0 };

let lab: Lab;

const ourFiles = async (node: string) => (await lab.ssh(node, `ls ${DROP_INS}`)).stdout.match(/90-.*/g) ?? [];

test('the reference settings are refused, rolled back, rolled out and watched', async () => {
  lab = await startOwnLab({ workers: 2 });
  const controlPlane = lab.servers[0]!.name;
  appendFileSync(join(lab.dir, 'cluster.yaml'), `\n${sectionText(REFERENCE_SETTINGS)}`);

  await part('nodes of 4 GB are refused, with the reason, and nothing changes', async () => {
    const result = await lab.cli(APPLY);
    expectExit(result, 1);
    expect(result.stderr).toMatch(
      /REFUSED \[node-too-small\] On all 3 nodes: .* is in use \(80%\).* --accept tight-memory/,
    );
    expect(result.stderr).toMatch(/warning \[setting-lost\].*evictionHard.imagefs.available is 5%/);
    expect(result.stderr).toContain('warning [no-pod-grace-period]');
    expectCleanLedger(await lab.ledger(), { ...UNTOUCHED, cordons: 0, k3sRestarts: 0 });
    expect(await ourFiles(controlPlane)).toEqual([]);
  });

  await lab.resetLedger();
  await part('reservations wait for the resize', async () => {
    const restore = editText(lab, 'cluster.yaml', /cax11/g, 'cax21');
    expect((await query(lab, ['kubelet', 'check'], 1).finally(restore)).concerns).toContainEqual(
      expect.objectContaining({ rule: 'resize-pending', severity: 'refusal', risk: 'tight-memory' }),
    );
  });

  await part('a later file that would beat ours is refused, and so is downtime without consent', async () => {
    await lab.ssh('worker-nbg1/1', `mkdir -p ${DROP_INS} && tee ${DROP_INS}/99-mine.yaml`, {
      input: 'kubelet-arg+: [kube-reserved=memory=1Gi]\n',
    });
    const result = await lab.cli(['kubelet', 'apply', '--yes', ...TIGHT]);
    await lab.ssh('worker-nbg1/1', `rm ${DROP_INS}/99-mine.yaml`);
    expectExit(result, 1);
    expect(result.stderr.match(/REFUSED \[.*?\]/g)).toEqual(['REFUSED [overridden]', 'REFUSED [api-downtime]']);
    expect(result.stderr).toContain(
      `kubeReserved.memory is to be 300Mi, but would be 1Gi, from ${DROP_INS}/99-mine.yaml`,
    );
  });

  await lab.resetLedger();
  await part('a kubelet that crashes is rolled back, and no other node is touched', async () => {
    await lab.fault('kubelet-crash');
    const result = await lab.cli([...APPLY, ...TIGHT]);
    await lab.clearFaults();
    expectExit(result, 1);
    const ledger = await lab.ledger();
    const [first, ...others] = nodesWith(ledger, 'cordon', 'k3s-restart', 'k3s-crash');
    expect([first, others]).toEqual([expect.stringContaining('worker'), []]);
    expect(result.stderr).toContain(`${first} was rolled back`);
    expect(result.stderr).toContain('failed to start ContainerManager');
    expect(await ourFiles(first!)).toEqual([]);
    expectCleanLedger(ledger, UNTOUCHED);
    await expectAtRest(lab);
    const { stdout } = expectExit(await lab.cli(['kubelet', 'verify', first!]), 1);
    expect(stdout).toContain('kubeReserved.memory is not set, and should be 300Mi');
  });

  await lab.resetLedger();
  await part('the settings reach every node, with no pod evicted and no server changed', async () => {
    expectExit(await lab.cli([...APPLY, ...TIGHT]), 0);

    await expectReferenceKubelets(lab);
    const ledger = await lab.ledger();
    expectCleanLedger(ledger, { ...UNTOUCHED, minReadyPostgres: 2 });
    expect(nodesWith(ledger, 'pod-evicted', 'pod-deleted')).toEqual([]);
    expect(ledger.events.filter(({ type }) => type === 'switchover')).toHaveLength(1);
    expect(nodesWith(ledger, 'k3s-restart').at(-1)).toBe(controlPlane);
    expect(await ourFiles(controlPlane)).toEqual(['90-k3s-rescale-kubelet.yaml']);
    await expectAtRest(lab);
    await expectEmptyPlan(lab);
  });

  await lab.resetLedger();
  await part('a second run restarts nothing', async () => {
    const result = await lab.cli(['kubelet', 'apply', '--yes']);
    expectExit(result, 0);
    expect(result.stdout).toContain('Nothing to do');
    expectCleanLedger(await lab.ledger(), { ...UNTOUCHED, cordons: 0, k3sRestarts: 0 });
  });

  await lab.resetLedger();
  await part('a watch outlasts a gap in the API, and ends at an OOM kill, naming the container', async () => {
    expectExit(await lab.cli(['kubelet', 'verify']), 0);
    const watch = lab.startCli(['kubelet', 'verify', '--watch', '1h', '--interval', '200ms', '--verbose']);
    await watch.printed(/configz/);
    await lab.ssh(controlPlane, 'systemctl stop k3s');
    await watch.printed(/Could not check/);
    await lab.ssh(controlPlane, 'systemctl start k3s');
    await watch.printed(/Answering again/);
    await lab.fault('oom-kill', 'worker-nbg1/1');

    const result = await watch.finished;
    expectExit(result, 1);
    expect(result.stdout).toMatch(/^gap of \d/m);
    expect(result.stdout).toMatch(/^REGRESSION \[oom-kill\] container \S+ of \S+ on lab-worker-nbg1-1 was OOM-killed/m);
  });
});
