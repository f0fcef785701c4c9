import type { KindManifest } from '../api/resources.js';
import { CLOUD_CLASS } from '../operators/volume-provisioner.js';
import { WEB } from './reference.js';

/** The only image that a virtual machine has. By default it waits for SIGTERM. */
const IMAGE = 'lab/busybox:1';
export const WEB_PORT = 8080;
const RECORDS = 'records';

/** The control planes are simulated, so no container would run there. */
const ON_WORKERS = {
  nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: [
        { matchExpressions: [{ key: 'node-role.kubernetes.io/control-plane', operator: 'DoesNotExist' }] },
      ],
    },
  },
};

const SERVE = `trap exit TERM; hostname > /tmp/index.html; httpd -f -p ${WEB_PORT} -h /tmp & wait`;

/** It reports a record only once that is on the disk, and at its start how many of them are there in order. */
const WRITE_RECORDS = `trap exit TERM
touch /data/records
count=$(awk '$1 == count + 1 { count++ } END { print count + 0 }' /data/records)
echo "records-found $count" > /lab/reports
while :; do
  count=$((count + 1))
  echo "$count $NODE" >> /data/records && sync -d /data/records || exit 1
  echo "record-written $count" > /lab/reports
  sleep 1
done`;

/** The reference workloads for workers with real containers: the web pods serve, and a further pod writes to a volume. */
export function withRealContainers(reference: readonly KindManifest[], workers: number): KindManifest[] {
  const others = reference.filter(({ metadata }) => metadata.namespace !== WEB);
  return [...onTheLocalImage(others), ...webServers(workers), ...recordWriter()];
}

export function onTheLocalImage(manifests: readonly KindManifest[]): KindManifest[] {
  const text = JSON.stringify(manifests, (key, value: unknown) => (/^image(Name)?$/.test(key) ? IMAGE : value));
  return JSON.parse(text) as KindManifest[];
}

/** One on each worker's own address, as an ingress controller is often run. The guests have no kube-proxy. */
function webServers(replicas: number): KindManifest[] {
  const labels = { app: WEB };
  const metadata = { name: WEB, namespace: WEB };
  const container = {
    ...{ name: WEB, image: IMAGE, command: ['sh', '-c', SERVE] },
    ports: [{ containerPort: WEB_PORT }],
    resources: { requests: { cpu: '100m', memory: '256Mi' } },
    readinessProbe: { httpGet: { port: WEB_PORT }, periodSeconds: 3, timeoutSeconds: 20 },
    // It keeps serving until the load balancer has noticed that it is terminating.
    lifecycle: { preStop: { sleep: { seconds: 5 } } },
  };
  const spec = { hostNetwork: true, affinity: ON_WORKERS, containers: [container] };
  const selector = { matchLabels: labels };
  return [
    { kind: 'Deployment', metadata, spec: { replicas, selector, template: { metadata: { labels }, spec } } },
    { kind: 'PodDisruptionBudget', metadata, spec: { maxUnavailable: 1, selector } },
    {
      kind: 'Service',
      metadata,
      spec: { type: 'LoadBalancer', externalTrafficPolicy: 'Local', selector: labels, ports: [{ port: WEB_PORT }] },
    },
  ];
}

function recordWriter(): KindManifest[] {
  const labels = { app: 'writer' };
  const metadata = { name: 'writer', namespace: RECORDS };
  const container = {
    ...{ name: 'writer', image: IMAGE, command: ['sh', '-c', WRITE_RECORDS] },
    env: [{ name: 'NODE', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } }],
    resources: { requests: { cpu: '10m', memory: '32Mi' } },
    volumeMounts: [
      { name: 'data', mountPath: '/data' },
      { name: 'lab', mountPath: '/lab' },
    ],
  };
  const volumes = [
    { name: 'data', persistentVolumeClaim: { claimName: metadata.name } },
    { name: 'lab', hostPath: { path: '/run/lab' } },
  ];
  const template = { metadata: { labels }, spec: { affinity: ON_WORKERS, containers: [container], volumes } };
  const storage = { requests: { storage: '10Gi' } };
  return [
    { kind: 'Namespace', metadata: { name: RECORDS } },
    {
      kind: 'PersistentVolumeClaim',
      metadata,
      spec: { accessModes: ['ReadWriteOnce'], storageClassName: CLOUD_CLASS, resources: storage },
    },
    {
      kind: 'Deployment',
      metadata,
      spec: { replicas: 1, strategy: { type: 'Recreate' }, selector: { matchLabels: labels }, template },
    },
  ];
}
