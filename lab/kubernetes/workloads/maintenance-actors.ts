import { customResourceDefinition, type KindManifest } from '../api/resources.js';
import { daemonSet } from './reference.js';

const NAMESPACE = 'system-upgrade';

/** The objects of kured and the system-upgrade-controller, as kube-hetzner installs them. Nothing acts on them. */
export const MAINTENANCE_ACTORS: readonly KindManifest[] = [
  customResourceDefinition('Plan'),
  daemonSet('kured'),
  { kind: 'Namespace', metadata: { name: NAMESPACE } },
  upgradePlan('server', 'In'),
  upgradePlan('agent', 'NotIn'),
];

function upgradePlan(role: string, operator: string): KindManifest {
  const matchExpressions = [
    { key: 'k3s_upgrade', operator: 'Exists' },
    { key: 'k3s_upgrade', operator: 'NotIn', values: ['disabled', 'false'] },
    { key: 'node-role.kubernetes.io/control-plane', operator, values: ['true'] },
  ];
  return {
    kind: 'Plan',
    metadata: { name: `k3s-${role}`, namespace: NAMESPACE, labels: { k3s_upgrade: role } },
    spec: {
      concurrency: 1,
      cordon: true,
      nodeSelector: { matchExpressions },
      upgrade: { image: 'rancher/k3s-upgrade' },
    },
  };
}
