// Twenty-five workloads such as a small company runs, none of them remarkable.
const NAMESPACES = ['shop', 'monitoring', 'tools', 'cert-manager'];

type Entry = [name: string, replicas: number, traits?: 'budget' | 'volume' | 'scratch'];

const DEPLOYMENTS: Entry[] = [
  ['shop/storefront', 3, 'budget'],
  ['shop/api', 3, 'budget'],
  ['shop/checkout', 2, 'budget'],
  ['shop/cart', 2],
  ['shop/catalogue', 2],
  ['shop/search', 2],
  ['shop/payments', 2, 'budget'],
  ['shop/order-worker', 3],
  ['shop/image-resizer', 2, 'scratch'],
  ['shop/admin', 1],
  ['shop/mailer', 1],
  ['shop/recommendations', 1],
  ['monitoring/grafana', 1, 'scratch'],
  ['monitoring/kube-state-metrics', 1],
  ['monitoring/prometheus-operator', 1],
  ['tools/external-dns', 1],
  ['tools/sealed-secrets', 1],
  ['tools/oauth2-proxy', 2],
  ['cert-manager/cert-manager', 1],
  ['cert-manager/cert-manager-cainjector', 1],
];
const STATEFUL_SETS: Entry[] = [
  ['shop/redis', 1, 'volume'],
  ['shop/rabbitmq', 3, 'budget'],
  ['monitoring/prometheus', 1, 'volume'],
];
const DAEMON_SETS: Entry[] = [
  ['monitoring/promtail', 0],
  ['tools/node-problem-detector', 0],
];

export const SHOP_WORKLOADS = [...DEPLOYMENTS, ...STATEFUL_SETS, ...DAEMON_SETS].map(([name]) => name);

/** In the order to create them. */
export function ordinaryShop(): object[] {
  return [
    ...NAMESPACES.map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    ...DEPLOYMENTS.flatMap((entry) => manifests('Deployment', entry)),
    ...STATEFUL_SETS.flatMap((entry) => manifests('StatefulSet', entry)),
    ...DAEMON_SETS.flatMap((entry) => manifests('DaemonSet', entry)),
  ];
}

function manifests(kind: string, [path, replicas, traits]: Entry): object[] {
  const [namespace, name] = path.split('/');
  const [metadata, labels] = [{ namespace, name }, { app: name }];
  const selector = { matchLabels: labels };
  const pod = {
    containers: [{ name: 'main', image: 'nginx', resources: { requests: { cpu: '20m', memory: '48Mi' } } }],
    volumes: traits === 'scratch' ? [{ name: 'scratch', emptyDir: {} }] : [],
    terminationGracePeriodSeconds: 1,
  };
  const claim = {
    accessModes: ['ReadWriteOnce'],
    storageClassName: 'hcloud-volumes',
    resources: { requests: { storage: '10Gi' } },
  };
  const spec = {
    selector,
    template: { metadata: { labels }, spec: pod },
    ...(kind !== 'DaemonSet' && { replicas }),
    ...(traits === 'volume' && { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }] }),
  };
  const budget = {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata,
    spec: { selector, maxUnavailable: 1 },
  };
  return [{ apiVersion: 'apps/v1', kind, metadata, spec }, ...(traits === 'budget' ? [budget] : [])];
}
