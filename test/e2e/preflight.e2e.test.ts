// Refusals for the configuration, the type and the drain. Each test leaves the lab's servers at their type.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { type Lab, startLab } from '../support/lab.js';
import * as make from '../support/manifests.js';
import { clearUpAfterFailure, expectRefusal, expectResize, terraform } from '../support/preflight.js';
import { part } from '../support/story.js';

const { budget, create, deployment, podSpec, podsSettled, remove } = make;
const FIRST = 'lab-worker-0';
let lab: Lab;

beforeEach(() => lab.resetLedger());
afterEach(({ task }) => task.result?.state === 'fail' && clearUpAfterFailure(lab));
beforeAll(async () => void (lab = await startLab({ layout: 'hcl' })));
afterAll(() => lab?.down());

test('a state, a project and a context that are not one cluster are refused', async () => {
  const staging = join(lab.dir, 'staging');
  mkdirSync(staging);
  writeFileSync(
    join(staging, 'main.tf'),
    `terraform {
       required_providers { hcloud = { source = "hetznercloud/hcloud" } }
     }
     resource "hcloud_server" "worker" {
       name        = "staging-worker-0"
       server_type = "cax11"
       image       = "ubuntu-24.04"
       location    = "nbg1"
     }`,
  );
  await terraform(lab, '-chdir=staging', 'init');
  await terraform(lab, '-chdir=staging', 'apply', '-auto-approve');
  await lab.resetLedger();
  const apply = () => lab.cli(['apply', '--yes', '--dir', staging]);

  await expectRefusal(
    lab,
    apply(),
    'are not the same cluster',
    'staging-worker-0',
    'none of them is a node of context "lab"',
  );
  const state = readFileSync(join(staging, 'terraform.tfstate'));
  await terraform(lab, '-chdir=staging', 'destroy', '-auto-approve');
  writeFileSync(join(staging, 'terraform.tfstate'), state);
  await lab.resetLedger();
  await expectRefusal(lab, apply(), 'are not the same cluster', 'the Hetzner project has none of them');
});

test('a type that Hetzner would not give is refused while the server still runs', async () => {
  const apply = (...flags: string[]) => lab.cli(['apply', '--yes', ...flags]);
  await expectRefusal(
    lab,
    apply('--var', 'worker_type=cax12', '--var', 'control_plane_type=cx33'),
    'Hetzner has no server type "cax12". Did you mean',
    "Hetzner cannot change a server's architecture",
    'Available in nbg1: cax21, cax31, cax41.',
    '--accept api-downtime',
  );
  await lab.fault('out-of-stock');
  await expectRefusal(lab, apply('--var', 'worker_type=cax21'), 'cax21 is not available in nbg1: it is sold out.');
  await lab.clearFaults();
});

test('a resize together with scaling is refused', async () => {
  const resize = ['apply', '--yes', '--accept', 'api-downtime', '--var', 'worker_type=cax21'];
  await expectRefusal(
    lab,
    lab.cli([...resize, '--var', 'worker_count=4']),
    'The plan also adds or removes servers',
    '"k3s-rescale scale"',
  );
});

test('a node is resized once its drain can end, and back once its pods fit', async () => {
  await part('all drains that could never end are named at once, and without them the node is resized', async () => {
    // With its disk kept, so that it can go back in the next part.
    const apply = () => lab.cli(['apply', FIRST, '--yes', '--var', 'worker_type=cax21', '--var', 'keep_disk=true']);
    await make.createKinds(lab, make.LONGHORN_KINDS);
    const here = podSpec(FIRST);
    const causes = [
      ...[deployment('strict', here), budget('strict', { maxUnavailable: 0 })],
      ...[
        deployment('twice', here),
        budget('twice', { minAvailable: 0 }),
        budget('again', { minAvailable: 0 }, 'twice'),
      ],
      ...[deployment('tied', here, 2), budget('tied', { maxUnavailable: 1 })],
      make.barePod('debug', here),
      ...make.longhornVolume('uploads', FIRST),
      {
        apiVersion: 'postgresql.cnpg.io/v1',
        kind: 'Cluster',
        metadata: { name: 'solo' },
        spec: { instances: 1, affinity: { nodeSelector: here.nodeSelector } },
      },
    ];
    const cache = deployment('cache', { ...here, volumes: [{ name: 'scratch', emptyDir: {} }] });
    await create(lab, [...causes, cache]);
    await podsSettled(lab, 7);

    await expectRefusal(
      lab,
      apply(),
      'Refused, for 6 reasons',
      `Database default/solo has a single instance, on ${FIRST}`,
      `${FIRST} holds the last healthy replica of Longhorn volume uploads`,
      'Budget default/strict can never allow default/strict-',
      'Budgets default/again and default/twice cover default/twice-',
      `Budget default/tied lets 1 of its 2 pods on ${FIRST} go`,
      'No controller would recreate default/debug',
      '--accept delete-bare-pods',
    );

    await remove(lab, causes);
    await podsSettled(lab, 1);
    const { output } = await expectResize(lab, apply());
    expect(output).toMatch(/down +default\/cache +until lab-worker-0 returns/);
    expect(output).toMatch(/deletes the emptyDir data of .*default\/cache\b/);
    await remove(lab, [cache]);
  });

  await lab.resetLedger();
  await part('a downsize needs consent, and its pods must still fit', async () => {
    const apply = (...flags: string[]) => lab.cli(['apply', FIRST, '--yes', '--var', 'keep_disk=true', ...flags]);
    const containers = [{ name: 'main', image: 'nginx', resources: { requests: { memory: '5Gi' } } }];
    const big = deployment('big', { ...podSpec(FIRST), containers });
    await create(lab, [big]);
    await podsSettled(lab, 1);

    await expectRefusal(lab, apply(), `${FIRST} would go from 4 cores and 8 GB to 2 and 4 GB.`, '--accept downsize');
    await expectRefusal(
      lab,
      apply('--accept', 'downsize'),
      'Refused, for 1 reason',
      `The pods that cannot leave ${FIRST} request 5`,
    );
    await remove(lab, [big]);
    await podsSettled(lab, 0);
    await expectResize(lab, apply('--accept', 'downsize'));
  });
});
