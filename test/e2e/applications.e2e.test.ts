// What a resize does for the applications on a node, one story after another on one lab.
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { killAt, shutdownRequest } from '../support/held-run.js';
import { expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import {
  barePod,
  budget,
  create,
  deployment,
  job,
  PATIENTLY,
  podSpec,
  podsSettled,
  remove,
} from '../support/manifests.js';
import { expectResize } from '../support/preflight.js';
import { expectExit, nodeOf, query, serverOf } from '../support/resize.js';
import { expectNothingOfOurs, setTimeouts, sightings } from '../support/situations.js';
import { part } from '../support/story.js';

const [FIRST, SECOND, THIRD] = ['lab-worker-0', 'lab-worker-1', 'lab-worker-2'];
const [DNS, INGRESS] = ['Deployment kube-system/coredns', 'Deployment kube-system/traefik'];
const EXCLUSION = 'node.kubernetes.io/exclude-from-external-load-balancers';
let lab: Lab;
let controlPlane: string;

beforeAll(async () => {
  lab = await startLab({ layout: 'hcl' });
  controlPlane = lab.servers[0]!.name;
});
afterAll(() => lab?.down());
beforeEach(() => lab.resetLedger());

const workersTo = (type: string) => ['--var', `worker_type=${type}`];
const oneLine = (text: string) => text.replace(/\s+/g, ' ');
const resizeOfControlPlane = (type: string) => [
  ...['apply', controlPlane, ...workersTo('cax21'), '--var', `control_plane_type=${type}`],
  ...['--yes', '--accept', 'api-downtime'],
];

test('a build with no retry is waited for, the node leaves the load balancer, and its floating IP is checked', async () => {
  const { selector, template } = deployment('edge', podSpec(undefined)).spec;
  const spec = {
    type: 'LoadBalancer',
    externalTrafficPolicy: 'Local',
    selector: { app: 'edge' },
    ports: [{ port: 443 }],
  };
  const edge = [
    { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: { name: 'edge' }, spec: { selector, template } },
    { apiVersion: 'v1', kind: 'Service', metadata: { name: 'edge' }, spec },
  ];
  const busy = budget('busy', { maxUnavailable: 0, selector: { matchLabels: { 'job-name': 'build' } } });
  await create(lab, [...edge, job('build', podSpec(THIRD)), busy]);
  await podsSettled(lab, lab.servers.length + 1);
  const body = JSON.stringify({ type: 'ipv4', server: (await serverOf(lab, THIRD)).id });
  const { floating_ip: floating } = await lab.hetzner('/floating_ips', { method: 'POST', body });
  const args = [THIRD, ...workersTo('cax21')];

  await part('plan names all three, and does not refuse the budget of the build', async () => {
    const plan = await query(lab, ['plan', ...args], 0);
    expect(plan.concerns.map(({ rule }: { rule: string }) => rule)).toEqual(
      expect.arrayContaining(['budget-of-jobs', 'unrepeatable-work', 'load-balancer-target', 'floating-ip']),
    );
    expect(plan.floatingIps).toEqual([{ ip: floating.ip, node: THIRD }]);
    await remove(lab, [busy]);
  });

  await lab.resetLedger();
  await part('a build that outlasts the limit keeps running, and the node is given back', async () => {
    const restore = setTimeouts(lab, { drain: '2s' });
    const { output } = expectExit(await lab.cli(['apply', ...args, '--yes']).finally(restore), 1);
    expect(oneLine(output)).toMatch(/default\/build-\S+ \(its Job has no retry left\).*--accept kill-jobs/);
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 1, evictions: 0 });
  });

  await part('one that ends in time completes', async () => {
    const run = lab.startCli(['apply', ...args, '--yes', '--format', 'json']);
    await expect.poll(run.output, PATIENTLY).toMatch(/"step-waiting"[^\n]*"step":"running work"/);
    await lab.kubectl(['annotate', 'pod', '-l=job-name=build', 'lab.k3s-rescale/behaviour=completes']);
    const { stdout } = await expectResize(lab, run.finished);
    await lab.kubectl(['wait', 'job/build', '--for=condition=Complete', '--timeout=2m']);
    expect((await lab.ledger()).summary.shutdownsWithoutExclusion).toBe(0);
    expect((await nodeOf(lab, THIRD)).metadata.labels).not.toHaveProperty([EXCLUSION]);
    expect(stdout).toContain(`${floating.ip} is still assigned to it`);
  });

  await part('the report puts what happened beside the prediction', async () => {
    const { workloads } = await query(lab, ['report'], 0);
    expect(workloads).toContainEqual(
      expect.objectContaining({
        name: 'default/build',
        predicted: expect.objectContaining({ effect: 'awaited' }),
        observed: expect.objectContaining({ completed: 1, evicted: 0 }),
      }),
    );
    expect(expectExit(await lab.cli(['report', '--format', 'markdown']), 0).stdout).toContain('1 pod ran to the end');
  });
  await remove(lab, edge);
});

test('a Job that tolerates the cordon, and starts after the drain has begun, is waited for too', async () => {
  const late = job('backup', podSpec(THIRD, 'nginx', { tolerations: [{ operator: 'Exists' }] }));
  const guard = budget('slow', { minAvailable: 1 });
  await create(lab, [deployment('slow', podSpec(THIRD)), guard]);
  await lab.kubectl(['wait', 'pdb/slow', '--for=jsonpath={.status.currentHealthy}=1', '--timeout=2m']);
  const run = lab.startCli(['apply', THIRD, ...workersTo('cax31'), '--yes', '--accept', 'operator-budget']);
  await run.printed(/drain: waiting/);
  await create(lab, [late]);
  await lab.kubectl(['wait', 'job/backup', '--for=jsonpath={.status.ready}=1', '--timeout=2m']);
  await lab.kubectl(['delete', 'deployment/slow', 'pdb/slow']);
  await run.printed(/work that came late: waiting.*default\/backup/);
  run.signal('SIGINT');
  expectExit(await run.finished, 1);
  expect(await sightings(lab, 'power-button')).toEqual([]);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0 });
  await remove(lab, [late]);
});

test("a run stops after the first node whose operator's pod does not get ready again", async () => {
  const uid = await lab.kubectl(['create', 'configmap', 'brokers', '-o=jsonpath={.metadata.uid}']);
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'brokers', uid, controller: true }];
  const broker = (index: number, image: string) => ({
    ...barePod('', podSpec(`lab-worker-${index}`, image)),
    metadata: { name: `broker-${index}`, ownerReferences },
  });
  await create(
    lab,
    [0, 1, 2].map((index) => broker(index, 'nginx')),
  );
  await lab.kubectl(['wait', 'pod', 'broker-0', 'broker-1', 'broker-2', '--for=condition=Ready', '--timeout=2m']);
  const apply = () => lab.cli(['apply', FIRST, SECOND, ...workersTo('cax21'), '--yes']);
  const operate = async () => {
    await lab.kubectl(['wait', 'pod/broker-0', '--for=delete', '--timeout=2m']);
    await create(lab, [broker(0, 'never-ready')]);
  };

  const restore = setTimeouts(lab, { health: '5s' });
  const [result] = await Promise.all([apply().finally(restore), operate()]);
  expect(oneLine(expectExit(result, 1).output)).toMatch(/default\/brokers has 2 of 3 pods ready.*default\/broker-0/);
  expect(await sightings(lab, 'cordon')).toEqual([`cordon ${FIRST}`]);

  await lab.kubectl(['delete', 'configmap', 'brokers', '--cascade=foreground']);
  expectExit(await apply(), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 2 });
});

test('single replicas of CoreDNS and Traefik have a gap as they move, unless --surge-pods is given', async () => {
  const downtime = async () => {
    const { downtimeMsByWorkload: ms } = (await lab.ledger()).summary;
    return [ms[DNS], ms[INGRESS]];
  };
  const moveToControlPlane = async () => {
    const workers = [FIRST, SECOND, THIRD];
    await lab.kubectl(['cordon', ...workers]);
    await lab.kubectl(['-n=kube-system', 'delete', 'pod', '-l=k8s-app=kube-dns']);
    await lab.kubectl(['-n=kube-system', 'delete', 'pod', '-l=app.kubernetes.io/name=traefik']);
    const names = [
      '-n=kube-system',
      'get',
      'pods',
      `--field-selector=spec.nodeName=${controlPlane},status.phase=Running`,
    ];
    await expect.poll(() => lab.kubectl(names), PATIENTLY).toMatch(/coredns\S+ +1\/1[^]*traefik\S+ +1\/1/);
    await lab.kubectl(['uncordon', ...workers]);
    await lab.resetLedger();
  };

  await moveToControlPlane();
  await part('they are named in the plan, with the remedy', async () => {
    const args = ['plan', controlPlane, ...workersTo('cax21'), '--var', 'control_plane_type=cax21'];
    const text = oneLine(expectExit(await lab.cli(args), 0).stdout);
    expect(text).toContain('interrupted kube-system/coredns [cluster DNS] its only pod moves');
    expect(text).toContain('interrupted kube-system/traefik [ingress] its only pod moves');
    expect(text).toContain('add --surge-pods, or a second replica');
    const page = expectExit(await lab.cli([...args, '--format', 'markdown']), 0).stdout;
    expect(page).toMatch(/^\| interrupted \| kube-system\/coredns \(cluster DNS\) \|/m);
  });

  await part('they have a gap as they move, and serve again before the only API stops', async () => {
    await expectResize(lab, lab.cli(resizeOfControlPlane('cax21')));
    const { events } = await lab.ledger();
    const shutdown = events.findIndex(({ type }) => type === 'power-button');
    for (const workload of [DNS, INGRESS]) {
      const turns = events.filter(
        (event) => /^workload-/.test(event.type) && 'workload' in event && event.workload === workload,
      );
      expect(turns.map(({ type }) => type)).toEqual(['workload-down', 'workload-up']);
      expect(events.indexOf(turns[1]!)).toBeLessThan(shutdown);
    }
  });

  await moveToControlPlane();
  await part('they have none with --surge-pods, and a rerun after a kill takes back all that was added', async () => {
    await killAt(lab, [...resizeOfControlPlane('cax31'), '--surge-pods'], shutdownRequest);
    await expectResize(lab, lab.cli(resizeOfControlPlane('cax31')));
    expect(await downtime()).toEqual([0, 0]);
    expect(Object.keys((await lab.ledger()).summary.evictionsByWorkload)).toEqual(
      expect.arrayContaining([DNS, INGRESS]),
    );
    const deployments = await lab.kubectl([
      '-n=kube-system',
      'get',
      'deployments',
      '-o=jsonpath={..replicas} {..labels}',
    ]);
    expect(deployments).toMatch(/^(1 )+\{(?!.*k3s-rescale)/);
    await expectNothingOfOurs(lab);
  });
});

test('when the only control plane does not come back, the message, status and snapshot --list need no API', async () => {
  const { id } = await serverOf(lab, controlPlane);
  await lab.fault('never-boots', controlPlane);
  const restore = setTimeouts(lab, { boot: '5s', answer: '3s' });
  const { stderr } = expectExit(await lab.cli(resizeOfControlPlane('cax41')), 1);
  const [, snapshot] = /Snapshot: (pre-cax41\S+),/.exec(stderr) ?? [];
  const LOST = new RegExp(
    `API is down: control plane ${controlPlane} .* id ${id},.* Snapshot: ${snapshot},.* 1\\. .* 2\\. .* 3\\. .*restore ${snapshot} .*What happened`,
  );
  expect(oneLine(stderr)).toMatch(LOST);

  const variables = [...workersTo('cax21'), '--var', 'control_plane_type=cax41'];
  const status = await lab.cli(['status', ...variables]);
  expect(status.code).not.toBe(0);
  expect(oneLine(status.stdout)).toContain(`UNFINISHED ${controlPlane} (server ${id}): Its resize from cax31 to cax41`);
  const { snapshots } = await query(lab, ['snapshot', '--list'], 0);
  expect(snapshots[0]).toMatchObject({ name: snapshot, kind: 'etcd' });
  expect(oneLine(expectExit(await lab.cli(resizeOfControlPlane('cax41')), 1).stderr)).toMatch(LOST);

  restore();
  await lab.clearFaults();
  await expectResize(lab, lab.cli(resizeOfControlPlane('cax41')));
});
