import { expect, test } from 'vitest';
import { podsBelowTheirStandard } from '../../../model/copy/pod-security.js';
import { rawObjects } from '../../support/raw-objects.js';

const Namespace = [{ metadata: { name: 'app', labels: { 'pod-security.kubernetes.io/enforce': 'baseline' } } }];
const ownedBy = (kind: string) => [{ kind, name: 'web', controller: true }];

test.each([
  ['StatefulSet', 'has a newer revision', { status: { updateRevision: 'web-new' } }, ['app/web-0']],
  ['StatefulSet', 'made the pod as it is', { status: { updateRevision: 'web-old' } }, []],
  ['ReplicaSet', 'has no Deployment', {}, ['app/web-0']],
  ['ReplicaSet', 'has a Deployment', { ownerReferences: ownedBy('Deployment') }, []],
])('the template of a %s counts only if it may have changed: it %s', (kind, _, more, expected) => {
  const { status, ownerReferences } = more as { status?: object; ownerReferences?: object[] };
  const template = { spec: { hostNetwork: true } };
  const owner = { metadata: { name: 'web', namespace: 'app', ownerReferences }, spec: { template }, status };
  const labels = { 'controller-revision-hash': 'web-old' };
  const Pod = [{ metadata: { name: 'web-0', namespace: 'app', labels, ownerReferences: ownedBy(kind) }, spec: {} }];
  expect(podsBelowTheirStandard(rawObjects({ Namespace, Pod, [kind]: [owner] }))).toEqual(expected);
});

test('a namespace without the label admits what another turns down', () => {
  const Pod = ['app', 'unlabelled'].map((namespace) => ({
    metadata: { name: 'web-0', namespace },
    spec: { hostPID: true },
  }));
  expect(podsBelowTheirStandard(rawObjects({ Namespace, Pod }))).toEqual(['app/web-0']);
});
