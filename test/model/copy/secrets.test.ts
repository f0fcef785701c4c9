// Seeded: each run plants a different secret in every field that can hold free text, and in fields that nobody has thought of.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ALLOWED, type RawObjects } from '../../../model/copy/allowed.js';
import { copyNodes, copyObjects } from '../../../model/copy/objects.js';
import { rawObjects, viewOfRaw } from '../../support/raw-objects.js';

const MARK = 'S3CRET';

function withSecrets(secret: () => string): RawObjects {
  const annotations = () => ({
    'kubectl.kubernetes.io/last-applied-configuration': secret(),
    'k3s.io/node-args': secret(),
    // The allowed keys, with values that they should not have.
    'cluster-autoscaler.kubernetes.io/safe-to-evict': `false\n${secret()}`,
    'deployment.kubernetes.io/revision': `1${secret()}`,
    'kubernetes.io/config.mirror': secret(),
    [secret()]: 'true',
  });
  const metadata = (name: string, more: object = {}) => ({
    ...{ name, namespace: 'app', labels: { app: 'web' }, annotations: annotations(), uid: secret() },
    ...{ generateName: secret(), finalizers: [secret()], managedFields: [{ manager: secret() }], ...more },
  });
  const handler = () => ({
    exec: { command: [secret()] },
    httpGet: { path: secret(), host: secret(), httpHeaders: [{ name: secret(), value: secret() }] },
  });
  const container = () => ({
    ...{ name: 'main', image: secret(), command: [secret()], args: [secret()], workingDir: secret() },
    env: [{ name: secret(), value: secret(), valueFrom: { secretKeyRef: { name: secret(), key: secret() } } }],
    envFrom: [{ secretRef: { name: secret() } }, { configMapRef: { name: secret() } }],
    ...{ livenessProbe: handler(), readinessProbe: handler(), startupProbe: handler() },
    lifecycle: { preStop: handler(), postStart: handler() },
    volumeMounts: [{ name: 'data', mountPath: secret(), subPath: secret() }],
    ports: [{ name: secret(), containerPort: 80, hostPort: 80, hostIP: secret() }],
    resources: { requests: { cpu: '125m' }, claims: [{ name: secret() }] },
    securityContext: { windowsOptions: { gmsaCredentialSpec: secret() } },
    terminationMessagePath: secret(),
  });
  const podSpec = () => ({
    ...{ containers: [container()], initContainers: [container()], ephemeralContainers: [container()] },
    ...{ imagePullSecrets: [{ name: secret() }], serviceAccountName: secret(), schedulerName: secret() },
    ...{ hostname: secret(), subdomain: secret(), hostAliases: [{ ip: secret(), hostnames: [secret()] }] },
    dnsConfig: { searches: [secret()] },
    tolerations: [{ key: 'dedicated', operator: 'Exists' }],
    affinity: {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { topologyKey: 'zone', labelSelector: { matchExpressions: [] } },
        ],
      },
    },
    volumes: [
      { name: 'data', persistentVolumeClaim: { claimName: 'data' } },
      { name: 'scratch', emptyDir: {} },
      { name: secret(), secret: { secretName: secret() } },
      { name: secret(), configMap: { name: secret(), items: [{ key: secret(), path: secret() }] } },
      { name: secret(), hostPath: { path: secret() } },
      { name: secret(), csi: { driver: secret(), volumeAttributes: { password: secret() } } },
      { name: secret(), gitRepo: { repository: secret() } },
    ],
  });
  const status = () => ({
    ...{ phase: 'Running', message: secret(), reason: secret(), podIP: secret() },
    conditions: [{ type: 'Ready', status: 'True', reason: secret(), message: secret() }],
    containerStatuses: [{ name: 'main', image: secret(), lastState: { terminated: { message: secret() } } }],
  });
  const ownedBy = (kind: string) => ({
    ownerReferences: [{ apiVersion: 'v1', kind, name: 'web', uid: secret(), controller: true }],
  });
  const workload = (more: object = {}) => ({
    metadata: metadata('web'),
    spec: {
      replicas: 1,
      selector: { matchLabels: { app: 'web' } },
      template: { metadata: metadata('web'), spec: podSpec() },
      ...more,
    },
    status: status(),
  });
  const claim = () => ({ metadata: metadata('data'), spec: { volumeName: 'pv', dataSource: { name: secret() } } });
  const plain = (more: object) => [{ metadata: metadata('web'), status: status(), ...more }];
  const raw = rawObjects({
    Node: plain({
      spec: { providerID: secret(), podCIDR: secret() },
      status: { ...status(), images: [{ names: [secret()] }], addresses: [{ type: 'InternalIP', address: secret() }] },
    }),
    Namespace: plain({}),
    PriorityClass: plain({ value: 5, description: secret() }),
    RuntimeClass: plain({ handler: secret() }),
    CSINode: plain({ spec: { drivers: [{ name: 'csi.hetzner.cloud', nodeID: secret() }] } }),
    PersistentVolume: plain({
      spec: {
        claimRef: { namespace: 'app', name: 'data', uid: secret() },
        csi: {
          driver: 'smb.csi.k8s.io',
          volumeHandle: secret(),
          volumeAttributes: { source: secret() },
          nodeStageSecretRef: { name: secret() },
        },
        ...{ mountOptions: [secret()], nfs: { server: secret(), path: secret() }, local: { path: secret() } },
      },
    }),
    PersistentVolumeClaim: [claim()],
    Service: plain({
      spec: {
        selector: { app: 'web' },
        ports: [{ port: 80, targetPort: secret() }],
        externalName: secret(),
        externalIPs: [secret()],
      },
    }),
    Cluster: plain({
      spec: {
        instances: 2,
        imageName: secret(),
        description: secret(),
        bootstrap: { initdb: { postInitSQL: [secret()] } },
        env: [{ value: secret() }],
      },
      status: { phase: secret(), currentPrimary: 'web-1' },
    }),
    Deployment: [workload()],
    ReplicaSet: [workload()],
    StatefulSet: [workload({ serviceName: secret(), volumeClaimTemplates: [claim()] })],
    DaemonSet: [workload()],
    Job: [workload({ managedBy: secret() })],
    Pod: ['ReplicaSet', 'Job', 'Cluster'].map((kind) => ({
      metadata: metadata(`of-${kind}`, ownedBy(kind)),
      spec: podSpec(),
      status: status(),
    })),
    PodDisruptionBudget: plain({ spec: { minAvailable: 1, selector: { matchLabels: { app: 'web' } } } }),
    LimitRange: plain({ spec: { limits: [{ type: 'Container' }] } }),
    ResourceQuota: plain({ spec: { hard: { pods: '9' } } }),
  });
  return Object.fromEntries(
    Object.entries(raw).map(([kind, items]) => [kind, withUnknownFields(items, secret)]),
  ) as RawObjects;
}

/** Labels and amounts are copied whole, as scheduling goes by them. */
const MAPS = ['labels', 'matchLabels', 'requests', 'hard', 'selector'];

function withUnknownFields(value: unknown, secret: () => string): unknown {
  if (Array.isArray(value)) return value.map((item) => withUnknownFields(item, secret));
  if (typeof value !== 'object' || value === null) return value;
  const known = Object.entries(value).map(([key, item]) => [
    key,
    MAPS.includes(key) ? item : withUnknownFields(item, secret),
  ]);
  return { ...Object.fromEntries(known), [secret()]: secret() };
}

test('no secret that is planted in a field reaches the copy', () => {
  fc.assert(
    fc.property(fc.infiniteStream(fc.string()), (texts) => {
      let planted = 0;
      const raw = withSecrets(() => `${texts.next().value}${MARK}${planted++}`);
      const objects = copyObjects(raw, viewOfRaw(raw));
      const copy = JSON.stringify({ nodes: copyNodes(raw), objects });

      expect(planted).toBeGreaterThan(1500);
      expect(copy.match(new RegExp(`.{0,60}${MARK}`, 'g')) ?? []).toEqual([]);
      // An empty copy would have no secret either.
      expect(new Set(objects.map(({ kind }) => kind))).toEqual(new Set(Object.keys(ALLOWED)));
      expect(copy).toMatch(/"tolerations":\[\{"key":"dedicated".*"cpu":"125m".*"claimName":"data"/);
    }),
    { seed: 17, numRuns: 10, endOnFailure: true },
  );
});
