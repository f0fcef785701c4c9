import type { ImageProbe } from './port.js';

const RESOURCES = { cpu: '10m', memory: '16Mi' };

/** It meets the `restricted` pod security level and a quota's need for limits. If we are killed, it goes with its Node. */
export function probePod({ name, node, image, pullSecrets }: ImageProbe): object {
  const { name: nodeName, uid } = node.metadata;
  const securityContext = {
    ...{ runAsNonRoot: true, runAsUser: 65534, allowPrivilegeEscalation: false },
    ...{ capabilities: { drop: ['ALL'] }, seccompProfile: { type: 'RuntimeDefault' } },
  };
  const container = {
    ...{ name: 'probe', image, securityContext, resources: { requests: RESOURCES, limits: RESOURCES } },
    // No image has this program, so none of the application's code runs.
    command: ['/k3s-rescale-image-probe'],
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: nodeName, uid }] },
    spec: {
      ...{ nodeName, restartPolicy: 'Never', automountServiceAccountToken: false, terminationGracePeriodSeconds: 0 },
      tolerations: [{ operator: 'Exists' }],
      imagePullSecrets: pullSecrets.map((secret) => ({ name: secret })),
      containers: [container],
    },
  };
}
