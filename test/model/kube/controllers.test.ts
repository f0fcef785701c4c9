import { expect, test } from 'vitest';
import { controllersIn } from '../../../model/kube/controllers.js';
import { ownedBy, pod, view, workload } from '../../support/kube-objects.js';

function app(namespace: string, kind: string, name: string, serviceAccountName = 'default') {
  return {
    workload: () => workload(kind, name, 1, { metadata: { namespace } }),
    pod: pod(`${name}-0`, 'a', { metadata: { namespace, ...ownedBy(kind, name) }, spec: { serviceAccountName } }),
  };
}

test('controllers are what runs in kube-system or has a service account of its own', () => {
  const apps = [
    app('kube-system', 'Deployment', 'coredns'),
    app('kube-system', 'DaemonSet', 'svclb-traefik-1a2b', 'svclb'),
    app('ingress', 'DaemonSet', 'nginx', 'nginx'),
    app('shop', 'Deployment', 'web'),
  ];
  const others = [app('db', 'Cluster', 'postgres', 'postgres'), app('kube-system', 'Job', 'helm-install', 'helm')];
  const cluster = view({
    workloads: apps.map((each) => each.workload()),
    pods: [...apps, ...others].map((each) => each.pod),
  });
  expect(controllersIn(cluster)).toEqual({
    workloads: [
      { namespace: 'ingress', resources: ['daemonset/nginx'] },
      { namespace: 'kube-system', resources: ['deployment/coredns'] },
    ],
    pods: ['db/postgres-0'],
  });
});
