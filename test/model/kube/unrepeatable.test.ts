import { expect, test } from 'vitest';
import { jobSchema } from '../../../model/kube/details.js';
import type { Pod } from '../../../model/kube/objects.js';
import { unrepeatableAmong } from '../../../model/kube/unrepeatable.js';
import { GOING, ownedBy, pod } from '../../support/kube-objects.js';

const job = (spec: object, failed = 0) =>
  jobSchema.parse({ metadata: { name: 'build', namespace: 'app' }, spec, status: { failed } });
const ofJob = (name = 'build-1', metadata = {}) =>
  pod(name, 'a', { metadata: { ...ownedBy('Job', 'build'), ...metadata } });
const reasons = (pods: Pod[], jobs?: ReturnType<typeof job>[]) => [...unrepeatableAmong(pods, jobs).values()];
const policy = (...rules: object[]) => ({ podFailurePolicy: { rules } });
const DISRUPTED = { onPodConditions: [{ type: 'DisruptionTarget' }] };
const NO_RETRY = ['its Job has no retry left'];
const FINAL = ['its Job counts an eviction as a final failure'];

test.each([
  ['no retry', job({ backoffLimit: 0 }), NO_RETRY],
  ['the default of six retries', job({}), []],
  ['one retry left', job({ backoffLimit: 2 }, 1), []],
  ['its retries used up', job({ backoffLimit: 2 }, 2), NO_RETRY],
  ['no retry for each index', job({ backoffLimit: 100, backoffLimitPerIndex: 0 }), NO_RETRY],
  ['a policy that ignores evictions', job({ backoffLimit: 0, ...policy({ action: 'Ignore', ...DISRUPTED }) }), []],
  ['a policy that fails on them', job(policy({ action: 'FailJob', ...DISRUPTED })), FINAL],
  [
    'one that fails on any exit code',
    job(policy({ action: 'FailJob', onExitCodes: { operator: 'NotIn', values: [0] } })),
    FINAL,
  ],
  [
    'one that fails on its own code',
    job(policy({ action: 'FailJob', onExitCodes: { operator: 'In', values: [42] } })),
    [],
  ],
])('a Job with %s', (_title, given, expected) => {
  expect(reasons([ofJob()], [given])).toEqual(expected);
});

test('pods that one drain evicts together use up the retries together', () => {
  const jobs = [job({ backoffLimit: 1 })];
  expect([reasons([ofJob()], jobs), reasons([ofJob(), ofJob('build-2')], jobs)]).toEqual([
    [],
    [...NO_RETRY, ...NO_RETRY],
  ]);
});

test('a Job that cannot be read is not trusted to try again, and a pod that is going is not waited for', () => {
  expect([reasons([ofJob()]), reasons([ofJob('build-1', GOING)])]).toEqual([['its Job could not be read'], []]);
});

test.each([
  [{ 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'False' }, ['it is marked safe-to-evict: "false"']],
  [{ 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' }, []],
  [{ 'karpenter.sh/do-not-disrupt': 'true' }, ['it is marked do-not-disrupt: "true"']],
])('a pod with the annotations %o', (annotations, expected) => {
  expect(reasons([pod('web-1', 'a', { metadata: { annotations } })], [])).toEqual(expected);
});

test.each([
  ['kubeflow.org/v1', 'PyTorchJob', 'Never', ['its PyTorchJob may not run it again']],
  ['batch.volcano.sh/v1alpha1', 'Job', 'OnFailure', ['its Job may not run it again']],
  ['example.com/v1', 'Broker', 'Always', []],
  ['longhorn.io/v1beta2', 'InstanceManager', 'Never', []],
])('a pod of %s %s with restartPolicy %s', (apiVersion, kind, restartPolicy, expected) => {
  const metadata = { ownerReferences: [{ apiVersion, kind, name: 'work', controller: true }] };
  expect(reasons([pod('work-1', 'a', { metadata, spec: { restartPolicy } })], [])).toEqual(expected);
});

test("a workflow's step is waited for, since only its engine knows of retries", () => {
  const step = pod('step-1', 'a', { metadata: ownedBy('Workflow', 'nightly') });
  expect(reasons([step], [])).toEqual(['its Workflow may not run it again']);
});
