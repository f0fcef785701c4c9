import { expect, test } from 'vitest';
import { doubtsAbout, doubtsAboutBudgets, limitsOf, type Original } from '../../../model/copy/doubts.js';
import { bindingSchema, policiesInForce, policySchema } from '../../../model/copy/policies.js';
import { type Details, webhooksSchema } from '../../../model/kube/details.js';
import { budget, pod, view } from '../../support/kube-objects.js';

const original = (more: Partial<Original>): Original => ({
  ...{ view: view({ pods: [pod('web-1', 'a')] }), drained: ['a'], podSelector: undefined },
  ...{ concerns: [], policies: [], unread: [], belowStandard: [], ...more },
});

function withWebhook(resources: string[]): Original {
  const webhook = {
    ...{ name: 'gate', clientConfig: { service: { namespace: 'app', name: 'gate' } } },
    rules: [{ apiGroups: [''], operations: ['CREATE'], resources }],
  };
  const details = { validatingWebhooks: [webhooksSchema.parse({ metadata: { name: 'gate' }, webhooks: [webhook] })] };
  return original({ view: view({ pods: [pod('web-1', 'a')], details: details as unknown as Details }) });
}

test('an ordinary cluster raises no doubt', () => {
  expect(
    doubtsAbout(original({ concerns: [{ rule: 'memory-tight', severity: 'warning', message: 'Tight.' }] })),
  ).toEqual([]);
});

test('a pod that a drain would wait for is a doubt only on a node that is drained', () => {
  const pods = [
    pod('held-1', 'a', { metadata: { finalizers: ['example.com/keep'] } }),
    pod('held-2', 'b', { metadata: { finalizers: ['example.com/keep'] } }),
    pod('job-1', 'a', { metadata: { finalizers: ['batch.kubernetes.io/job-tracking'] } }),
    pod('stuck-1', 'a', { metadata: { deletionTimestamp: '2026-03-01T11:00:00Z' } }),
    pod('going-1', 'a', { metadata: { deletionTimestamp: '2026-03-01T12:00:20Z' } }),
  ];
  expect(doubtsAbout(original({ view: view({ pods }) }))).toEqual([
    expect.stringMatching(/stuck terminating.*: app\/stuck-1\.$/),
    expect.stringMatching(/finalizers.*: app\/held-1\.$/),
  ]);
});

test('a pod that Pod Security would not admit again is a doubt only if it is evicted', () => {
  const pods = [pod('web-1', 'a'), pod('web-2', 'b')];
  expect(doubtsAbout(original({ view: view({ pods }), belowStandard: ['app/web-1', 'app/web-2'] }))).toEqual([
    expect.stringMatching(/Pod Security.*: app\/web-1\.$/),
  ]);
});

test('a webhook for evictions is a doubt, and a policy engine that sees everything is only a limit', () => {
  expect(doubtsAbout(withWebhook(['pods/eviction']))).toEqual([expect.stringMatching(/deny an eviction.*: gate\.$/)]);
  expect(doubtsAbout(withWebhook(['pods']))).toEqual([]);
  expect(doubtsAbout(withWebhook(['*', 'pods/eviction']))).toEqual([]);
  expect(limitsOf(withWebhook(['*', 'pods/eviction']))).toContain('Admission webhooks are not called.');
});

test('a block that was accepted, and whose cause is not copied, stays a doubt', () => {
  const concerns = [{ rule: 'webhook-deadlock', severity: 'warning', message: 'It needs itself.' }] as const;
  expect(doubtsAbout(original({ concerns }))).toEqual(['It needs itself.']);
});

test('a budget is a doubt only if the copy is the more generous', () => {
  const allowing = (disruptionsAllowed: number) => [budget('web', {}, { status: { disruptionsAllowed } })];
  expect(doubtsAboutBudgets(allowing(0), allowing(1))).toEqual([expect.stringContaining('app/web')]);
  expect(doubtsAboutBudgets(allowing(1), allowing(1))).toEqual([]);
  expect(doubtsAboutBudgets(allowing(1), allowing(0))).toEqual([]);
});

test('the limits name the operators that are replaced', () => {
  const ownerReferences = [
    { apiVersion: 'core.strimzi.io/v1beta2', kind: 'StrimziPodSet', name: 'kafka', controller: true },
  ];
  const pods = [pod('kafka-0', 'a', { metadata: { ownerReferences } }), pod('web-1', 'a')];
  expect(limitsOf(original({ view: view({ pods }) }))).toContain(
    'That applies to pods of these owners: StrimziPodSet.',
  );
});

const [EARLY, NOON, LATE] = ['2026-01-01T11:00:00Z', '2026-01-01T12:00:00Z', '2026-01-01T13:00:00Z'];

function withPolicy(resource: string, binding: { time?: string; actions?: string[]; namespace?: string } | undefined) {
  const resourceRules = [{ apiGroups: [''], operations: ['CREATE'], resources: [resource] }];
  const metadata = { name: 'teams', creationTimestamp: EARLY };
  const { time = EARLY, actions = ['Deny'], namespace = 'app' } = binding ?? {};
  const matchResources = { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } } };
  const bound = bindingSchema.parse({
    metadata: { ...metadata, managedFields: [{ time }] },
    spec: { policyName: 'teams', validationActions: actions, matchResources },
  });
  const policy = policySchema.parse({ metadata, spec: { matchConstraints: { resourceRules } } });
  const pods = [pod('web-1', 'a', { metadata: { creationTimestamp: NOON } })];
  return original({ view: view({ pods }), policies: policiesInForce([policy], binding && [bound]) });
}

test('a policy for new pods is a doubt if it denies, and an evicted pod has not passed it', () => {
  expect(doubtsAbout(withPolicy('pods', { time: LATE }))).toEqual([expect.stringMatching(/replacement.*: teams\.$/)]);
  expect(doubtsAbout(withPolicy('pods', { time: LATE, actions: ['Audit'] }))).toEqual([]);
  expect(doubtsAbout(withPolicy('pods', { time: LATE, namespace: 'other' }))).toEqual([]);
  expect(doubtsAbout(withPolicy('pods', {}))).toEqual([]);
  expect(limitsOf(withPolicy('pods', {}))).toContain('These admission policies are not asked about new pods: teams.');
});

test('a policy for evictions is a doubt, also if its bindings cannot be read', () => {
  for (const binding of [{}, undefined]) {
    expect(doubtsAbout(withPolicy('pods/eviction', binding))).toEqual([expect.stringMatching(/eviction.*: teams\.$/)]);
  }
});

test('a doubt names all of its pods', () => {
  const pods = Array.from({ length: 9 }, (_, index) =>
    pod(`held-${index}`, 'a', { metadata: { finalizers: ['a/b'] } }),
  );
  expect(doubtsAbout(original({ view: view({ pods }) })).join()).toMatch(/app\/held-8\.$/);
});
