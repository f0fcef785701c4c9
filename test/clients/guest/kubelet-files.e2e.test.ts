import { expect, test } from 'vitest';
import { readK3sSetup } from '../../../clients/guest/k3s-setup.js';
import { dropInPath, GuardedFile, readFoundation } from '../../../clients/guest/kubelet-files.js';
import { guestOn } from '../../../clients/guest/ssh-guest.js';
import { findUnproven } from '../../../runbooks/procedures/kubelet/roll-back.js';
import { hetznerServer } from '../../support/hetzner-objects.js';
import { answering, labNode } from '../../support/lab-node.js';
import { sessionWith } from '../../support/session.js';

test.each([undefined, 'kubelet-arg+: [v=1]\n'])(
  'from %j, a change cut short at any command can be undone',
  async (old) => {
    const { host } = await labNode({ role: 'agent' });
    const setup = await readK3sSetup(host);
    const file = new GuardedFile(host, dropInPath(setup));
    const { session } = sessionWith({}, { guests: { of: () => guestOn(host) } });
    const unproven = () => findUnproven(session, hetznerServer(1, 'node-0'));
    const changed = 'kubelet-arg+: [v=2]\n';
    await file.write(old);
    for (let allowed = 0, finished = false; !finished; allowed++) {
      let commands = 0;
      const dying = answering(host, () => (commands++ < allowed ? undefined : Promise.reject(new Error('killed'))));
      const attempt = new GuardedFile(dying, file.path);
      finished = await attempt
        .guard()
        .then(() => attempt.write(changed))
        .then(
          () => true,
          () => false,
        );

      expect([old, changed]).toContain(await file.read());
      if (finished) expect((await unproven())?.files).toMatchObject([{ path: file.path }]);
      // A rerun must not take the unproven file for the old one.
      await file.guard();
      await file.restore();
      await file.release();
      expect(await file.read()).toBe(old);
    }
    expect(await unproven()).toBeUndefined();
  },
);

test("the kubelet's own files are read in its order, without k3s's defaults", async () => {
  const { host, output } = await labNode({ role: 'agent' });
  const directory = '/var/lib/rancher/k3s/agent/etc/kubelet.conf.d';
  await output(`mkdir -p ${directory}/20-cli-config-dir`);
  for (const name of ['50-a.conf', '60-ignored.yaml', '20-cli-config-dir/b.conf']) {
    await output(`tee ${directory}/${name}`, 'maxPods: 50');
  }
  expect((await readFoundation(host, await readK3sSetup(host), false)).kubeletFiles).toEqual(
    ['20-cli-config-dir/b.conf', '50-a.conf'].map((name) => ({
      path: `${directory}/${name}`,
      options: { maxPods: 50 },
    })),
  );
});
