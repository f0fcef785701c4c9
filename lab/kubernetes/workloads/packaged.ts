import type { Strings } from '../api/objects.js';
import type { KindManifest } from '../api/resources.js';

const NAMESPACE = 'kube-system';

const CRITICAL = {
  priorityClassName: 'system-cluster-critical',
  tolerations: [
    { key: 'CriticalAddonsOnly', operator: 'Exists' },
    { key: 'node-role.kubernetes.io/control-plane', operator: 'Exists', effect: 'NoSchedule' },
  ],
};

/** The cluster DNS and the ingress that k3s comes with: one pod of each, and no budget. */
export const PACKAGED_WORKLOADS: readonly KindManifest[] = [...coreDns(), ...traefik()];

function coreDns(): KindManifest[] {
  const selector = { 'k8s-app': 'kube-dns' };
  // k3s applies the manifest as an Addon, and marks the objects so.
  const labels = { ...selector, 'kubernetes.io/name': 'CoreDNS', 'objectset.rio.cattle.io/hash': 'lab' };
  const annotations = {
    'objectset.rio.cattle.io/owner-gvk': 'k3s.cattle.io/v1, Kind=Addon',
    'objectset.rio.cattle.io/owner-name': 'coredns',
    'objectset.rio.cattle.io/owner-namespace': NAMESPACE,
  };
  const spread = (topologyKey: string, whenUnsatisfiable: string): object => ({
    maxSkew: 1,
    topologyKey,
    whenUnsatisfiable,
    labelSelector: { matchLabels: selector },
  });
  const resources = { requests: { cpu: '100m', memory: '70Mi' }, limits: { memory: '170Mi' } };
  const spec = {
    ...CRITICAL,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    topologySpreadConstraints: [
      spread('kubernetes.io/hostname', 'DoNotSchedule'),
      spread('topology.kubernetes.io/zone', 'ScheduleAnyway'),
    ],
    containers: [{ name: 'coredns', image: 'rancher/mirrored-coredns-coredns', resources }],
  };
  const ports = [
    { name: 'dns', port: 53, protocol: 'UDP' },
    { name: 'dns-tcp', port: 53, protocol: 'TCP' },
    { name: 'metrics', port: 9153, protocol: 'TCP' },
  ];
  return [
    {
      kind: 'Deployment',
      metadata: { name: 'coredns', namespace: NAMESPACE, labels, annotations },
      spec: { ...onePod(selector, selector, spec), strategy: { rollingUpdate: { maxUnavailable: 1 } } },
    },
    {
      kind: 'Service',
      metadata: {
        name: 'kube-dns',
        namespace: NAMESPACE,
        labels: { ...labels, 'kubernetes.io/cluster-service': 'true' },
        annotations,
      },
      spec: { selector, clusterIP: '10.43.0.10', ports },
    },
  ];
}

function traefik(): KindManifest[] {
  const selector = { 'app.kubernetes.io/name': 'traefik', 'app.kubernetes.io/instance': `traefik-${NAMESPACE}` };
  const labels = { ...selector, 'app.kubernetes.io/managed-by': 'Helm' };
  const annotations = { 'meta.helm.sh/release-name': 'traefik', 'meta.helm.sh/release-namespace': NAMESPACE };
  const metadata = { name: 'traefik', namespace: NAMESPACE, labels, annotations };
  // Its chart requests no resources.
  const spec = { ...CRITICAL, containers: [{ name: 'traefik', image: 'rancher/mirrored-library-traefik' }] };
  const ports = [
    { name: 'web', port: 80, targetPort: 8000 },
    { name: 'websecure', port: 443, targetPort: 8443 },
  ];
  return [
    {
      kind: 'Deployment',
      metadata,
      spec: { ...onePod(selector, labels, spec), strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } } },
    },
    { kind: 'Service', metadata, spec: { type: 'LoadBalancer', selector, ports } },
  ];
}

function onePod(matchLabels: Strings, labels: Strings, spec: object): object {
  return { replicas: 1, selector: { matchLabels }, template: { metadata: { labels }, spec } };
}
