// Drains that a webhook or a budget holds until somebody else has acted.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { createCredentials } from '../../lab/kubernetes/control-plane/credentials.js';
import { expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import { budget, create, deployment, PATIENTLY, podSpec, podsSettled } from '../support/manifests.js';
import { expectRefusal, expectResize } from '../support/preflight.js';
import { expectExit } from '../support/resize.js';
import { setTimeouts, sightings } from '../support/situations.js';
import { part } from '../support/story.js';

const [FIRST, SECOND, THIRD] = ['lab-worker-0', 'lab-worker-1', 'lab-worker-2'];
let lab: Lab;

beforeAll(async () => void (lab = await startLab({ layout: 'hcl' })));
afterAll(() => lab?.down());
beforeEach(() => lab.resetLedger());
afterEach(async () => {
  await lab.kubectl(['delete', 'validatingwebhookconfiguration', 'held', '--ignore-not-found']);
  await lab.kubectl(['delete', 'deployments,poddisruptionbudgets', '--all']);
  await podsSettled(lab, 0);
});

const run = (command: string, node: string, ...flags: string[]) =>
  lab.cli([command, node, '--var', 'worker_type=cax21', ...flags]);
const apply = (node: string, ...flags: string[]) => run('apply', node, '--yes', ...flags);
const podsOn = async (node: string) =>
  (await lab.kubectl(['get', 'pods', `--field-selector=spec.nodeName=${node}`, '-o=name'])).split('\n').filter(Boolean);
const untilHealthy = (name: string, healthy: number) =>
  expect
    .poll(() => lab.kubectl(['get', 'pdb', name, '-o=jsonpath={.status.currentHealthy}']), PATIENTLY)
    .toBe(String(healthy));

function preferring(node: string) {
  const preference = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] };
  const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] };
  return podSpec(undefined, 'nginx', { affinity: { nodeAffinity } });
}

function webhookFor(resource: string, clientConfig: object) {
  const webhook = {
    name: 'held.example.com',
    clientConfig,
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'default' } },
    rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: [resource] }],
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
  };
  const kind = 'ValidatingWebhookConfiguration';
  return { apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name: 'held' }, webhooks: [webhook] };
}

/** A webhook that denies every eviction in the default namespace, with the status code that `answer` gives. */
async function denyEvictions(answer: (pod: string) => number) {
  const directory = mkdtempSync(join(tmpdir(), 'rescale-webhook-'));
  const { pem } = await createCredentials(directory);
  const server = createServer(pem, async (request, response) => {
    const { uid, name } = ((await json(request)) as { request: { uid: string; name: string } }).request;
    const status = { code: answer(name), message: 'the operator will move\nthis pod shortly' };
    const review = {
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      response: { uid, allowed: false, status },
    };
    response.setHeader('content-type', 'application/json').end(JSON.stringify(review));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    rmSync(directory, { recursive: true });
  });
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await create(lab, [webhookFor('pods/eviction', { url, caBundle: btoa(pem.ca) })]);
}

test('a webhook that is served only from the node, and guards its own pods, is refused before the cordon', async () => {
  await create(lab, [deployment('guard', preferring(FIRST))]);
  await lab.kubectl(['wait', '--for=condition=Available', 'deployment/guard', '--timeout=2m']);
  // The Service is headless, so the API server would connect to nothing.
  const spec = { clusterIP: 'None', selector: { app: 'guard' }, ports: [{ port: 443 }] };
  await create(lab, [
    { apiVersion: 'v1', kind: 'Service', metadata: { name: 'guard' }, spec },
    webhookFor('pods', { service: { namespace: 'default', name: 'guard' } }),
  ]);

  await expectRefusal(lab, apply(FIRST), 'held.example.com', '--surge-pods', 'webhook-deadlock');

  await part('with consent, the failure that follows names the webhook', async () => {
    const restore = setTimeouts(lab, { health: '5s' });
    const { output } = expectExit(await apply(FIRST, '--accept', 'webhook-deadlock').finally(restore), 1);
    expect(output.replace(/\s+/g, ' ')).toMatch(
      /guard has 0 of 1 pods ready.*FailedCreate.*webhook "held.example.com"/,
    );
    await lab.kubectl(['delete', 'validatingwebhookconfiguration', 'held']);
    await lab.kubectl(['delete', 'deployment', 'guard']);
    expectExit(await apply(FIRST), 0);
  });
});

test('an eviction that a webhook denies is tried again under one cordon and one limit', async () => {
  const again = () => lab.cli(['apply', FIRST, '--var', 'worker_type=cax31', '--yes']);
  await create(lab, [deployment('broker', preferring(FIRST))]);
  await podsSettled(lab, 1);
  let answer: (pod: string) => number = () => 403;
  await denyEvictions((pod) => answer(pod));

  await part('one that never relents is quoted, and the node is given back', async () => {
    const restore = setTimeouts(lab, { drain: '6s' });
    const { output } = expectExit(await again().finally(restore), 1);
    expect(output.replace(/\s+/g, ' ')).toMatch(
      /did not drain in 6s \(timeouts.drain\): default\/broker-\S+ could not be evicted: admission webhook "held.example.com" denied the request: the operator will move this pod shortly/,
    );
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 1, hetznerWrites: 0 });
  });

  await lab.resetLedger();
  await part('one that moves the pod itself lets the resize go on, whatever codes it has used', async () => {
    const codes = [500, 400, 404, 403];
    let moved: Promise<string> | undefined;
    answer = (pod) => {
      if (codes.length === 0) moved ??= lab.kubectl(['delete', 'pod', pod, '--wait=false']);
      return codes.shift() ?? 500;
    };
    await expectResize(lab, again());
    expect(await moved).toContain('deleted');
    expect((await lab.ledger()).summary.cordons).toBe(1);
    expect(await podsOn(FIRST)).toEqual([]);
  });
});

test('the budget of a leader is refused until a hook moves the leader', async () => {
  const apart = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'ledger' } } };
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } };
  await create(lab, [
    deployment('ledger', podSpec(undefined, 'nginx', { affinity }), lab.servers.length),
    budget('ledger', { minAvailable: 1, selector: { matchLabels: { app: 'ledger', role: 'leader' } } }),
  ]);
  await podsSettled(lab, lab.servers.length);
  const [[leader], [follower]] = [await podsOn(SECOND), await podsOn(THIRD)];
  await lab.kubectl(['label', leader!, 'role=leader']);
  await untilHealthy('ledger', 1);

  await expectRefusal(lab, apply(SECOND), 'budget-of-leader', '--before-drain', 'operator-budget');

  const hook = `kubectl label ${follower} role=leader && kubectl label ${leader} role-`;
  await expectResize(lab, apply(SECOND, '--before-drain', hook));
});

test('two pinned storage pods under one budget go only when their operator opens it', async () => {
  const disks = [THIRD, THIRD, FIRST].map((node, index) => {
    const disk = deployment(`disk-${index}`, podSpec(node));
    Object.assign(disk.spec.template.metadata.labels, { part: 'disk' });
    return disk;
  });
  await create(lab, [...disks, budget('disks', { maxUnavailable: 1, selector: { matchLabels: { part: 'disk' } } })]);
  await untilHealthy('disks', 3);
  const evictedDisks = async () =>
    (await lab.ledger()).events.filter(
      (event) => event.type === 'pod-evicted' && event.pod.startsWith('default/disk-'),
    );

  await part('with no owner, plan fails, and the drain that is consented to does not bypass the budget', async () => {
    expect(expectExit(await run('plan', THIRD), 1).output).toContain('budget-cannot-refill');
    const restore = setTimeouts(lab, { drain: '5s' });
    const { output } = expectExit(await apply(THIRD, '--accept', 'operator-budget').finally(restore), 1);
    expect(output).toMatch(/budget default\/disks allows no disruption \(2 of 3 ready\)/);
    expect(output).toMatch(/Kubernetes says:[^]*pod default\/disk-\S+: Unschedulable: 0\/\d nodes are available/);
    expect(await evictedDisks()).toHaveLength(1);
    expect(await sightings(lab, 'power-button', 'power-off')).toEqual([]);
    await untilHealthy('disks', 3);
  });

  await lab.resetLedger();
  await part('with an owner, it is a warning, and the operator opens it after the first eviction', async () => {
    const uid = await lab.kubectl(['create', 'configmap', 'pool', '-o=jsonpath={.metadata.uid}']);
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'pool', uid, controller: true }];
    await lab.kubectl([
      'patch',
      'pdb',
      'disks',
      '--type=merge',
      '-p',
      JSON.stringify({ metadata: { ownerReferences } }),
    ]);
    const operate = async () => {
      await untilHealthy('disks', 2);
      expect(await sightings(lab, 'power-button')).toEqual([]);
      await lab.kubectl(['delete', 'pdb', 'disks']);
    };
    const [{ output }] = await Promise.all([expectResize(lab, apply(THIRD)), operate()]);
    expect(output).toContain('budget-of-operator');
    expect(await evictedDisks()).toHaveLength(2);
  });
});
