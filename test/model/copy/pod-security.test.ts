import { expect, test } from 'vitest';
import { podsBelowTheirStandard } from '../../../model/copy/pod-security.js';
import { rawObjects } from '../../support/raw-objects.js';

const OF_POD = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
const OF_CONTAINER = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'], add: ['NET_BIND_SERVICE'] } };
const hardened = (securityContext: object = {}) => ({
  securityContext: OF_POD,
  containers: [{ securityContext: { ...OF_CONTAINER, ...securityContext } }],
});

function below(level: string, spec: object): string[] {
  const Namespace = [{ metadata: { name: 'app', labels: { 'pod-security.kubernetes.io/enforce': level } } }];
  const Pod = ['app', 'unlabelled'].map((namespace) => ({
    metadata: { name: 'web-1', namespace },
    spec: { containers: [{}], ...spec },
  }));
  return podsBelowTheirStandard(rawObjects({ Namespace, Pod }));
}

test.each([
  ['privileged', { hostNetwork: true }],
  ['baseline', {}],
  ['baseline', { containers: [{ securityContext: { capabilities: { add: ['CHOWN'] } } }] }],
  ['restricted', hardened()],
  ['restricted', { containers: [{ securityContext: { ...OF_POD, ...OF_CONTAINER } }] }],
])('%s admits %j', (level, spec) => {
  expect(below(level, spec)).toEqual([]);
});

test.each([
  ['baseline', { hostPID: true }],
  ['baseline', { volumes: [{ hostPath: { path: '/data' } }] }],
  ['baseline', { containers: [{ ports: [{ hostPort: 80 }] }] }],
  ['baseline', { initContainers: [{ securityContext: { privileged: true } }] }],
  ['baseline', { containers: [{ securityContext: { capabilities: { add: ['NET_ADMIN'] } } }] }],
  ['baseline', { securityContext: { seccompProfile: { type: 'Unconfined' } } }],
  ['restricted', {}],
  ['restricted', { ...hardened(), hostNetwork: true }],
  ['restricted', { ...hardened(), securityContext: { runAsNonRoot: true } }],
  ['restricted', hardened({ runAsNonRoot: false })],
  ['restricted', hardened({ runAsUser: 0 })],
  ['restricted', hardened({ allowPrivilegeEscalation: true })],
  ['restricted', hardened({ capabilities: { drop: ['ALL'], add: ['CHOWN'] } })],
])('%s turns down %j', (level, spec) => {
  expect(below(level, spec)).toEqual(['app/web-1']);
});
