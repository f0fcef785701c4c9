import { expect, test } from 'vitest';
import { ingressSchema, serviceSchema } from '../../../model/kube/objects.js';
import { selfDependencyConcerns } from '../../../model/rules/self-dependency.js';
import type { ClusterView } from '../../../model/kube/view.js';
import { database, messages, node, pod, server, verdicts, view } from '../../support/kube-objects.js';

const metadata = { name: 'state', namespace: 'app' };
const service = (selector: object) =>
  serviceSchema.parse({
    metadata,
    spec: { selector, clusterIPs: ['10.43.0.9'] },
    status: { loadBalancer: { ingress: [{ ip: '192.0.2.7' }] } },
  });
const rule = (host: string) => ({ host, http: { paths: [{ backend: { service: { name: 'state' } } }] } });
const minio = { services: [service({ app: 'minio' })] };
const ingresses = [
  ingressSchema.parse({ metadata, spec: { rules: [rule('s3.example.com'), rule('*.s3.example.com')] } }),
];
const withBackend = (parts: Partial<ClusterView>, type: string, ...hosts: string[]) =>
  selfDependencyConcerns(view(parts), 'a', { hostname: 'laptop', stateBackend: { type, hosts }, ingresses });

test('the command may not run on the node, or in one of its pods', () => {
  const cluster = view({ pods: [pod('runner-x', 'a'), pod('runner-y', 'b')] });
  const from = (hostname: string) => messages(selfDependencyConcerns(cluster, 'a', { hostname }));
  expect(from('runner-x')).toEqual(['This command runs in pod app/runner-x on a, and would go down with it.']);
  expect(from('a')).toEqual(['This command runs on a, and would go down with it.']);
  expect([...from('runner-y'), ...from('b')]).toEqual([]);
});

test('state in Kubernetes is refused only where the API stops', () => {
  expect(verdicts(withBackend({ nodes: [server('a')] }, 'kubernetes'))).toEqual(['refusal state-on-target']);
  expect(withBackend({ nodes: ['a', 'b', 'c'].map((name) => server(name)) }, 'kubernetes')).toEqual([]);
  expect(withBackend({ nodes: [server('a')] }, 'local')).toEqual([]);
});

test.each([
  's3.example.com',
  'Bucket.S3.example.com',
  'state.app',
  'state.app.svc.cluster.local',
  '10.43.0.9',
  '192.0.2.7',
])('a backend at %s is refused while only this node serves it', (host) => {
  expect(messages(withBackend({ ...minio, pods: [pod('minio-0', 'a')] }, 's3', host))).toEqual([
    `Terraform's state backend at ${host.toLowerCase()} is Service app/state, which only a serves.`,
  ]);
  expect(withBackend({ ...minio, pods: [pod('minio-0', 'a'), pod('minio-1', 'b')] }, 's3', host)).toEqual([]);
});

test('a backend outside the cluster is no concern', () => {
  expect(withBackend({ ...minio, pods: [pod('minio-0', 'a')] }, 's3', 'state.app.example.net')).toEqual([]);
});

test('a backend in a database that switches over is no concern', () => {
  const services = [service({ 'cnpg.io/instanceRole': 'primary' })];
  expect(withBackend({ ...database(['a', 'b']), services }, 'pg', 'state.app')).toEqual([]);
  expect(verdicts(withBackend({ ...database(['a']), services }, 'pg', 'state.app'))).toEqual([
    'refusal state-on-target',
  ]);
});

test("a backend at the node's own address is refused", () => {
  const nodes = [node('a', { status: { addresses: [{ type: 'ExternalIP', address: '192.0.2.1' }] } })];
  expect(verdicts(withBackend({ nodes }, 'http', '192.0.2.1'))).toEqual(['refusal state-on-target']);
});
