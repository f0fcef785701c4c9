import { Fn } from 'cdktf';
import type { Installation } from './installation.js';
import { toYaml } from './to-yaml.js';

const CLOUD_CONTROLLER_VERSION = '1.35.0';
const CSI_DRIVER_VERSION = '2.22.1';
const K3S_POD_RANGE = '10.42.0.0/16';

/** Manifests for k3s to apply at start: Hetzner's cloud controller, its CSI driver, and the secret that both read. */
export function hetznerAddons({ config, networkId, hcloudToken }: Installation): string {
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'hcloud', namespace: 'kube-system' },
    stringData: { token: Fn.jsonencode(hcloudToken), network: Fn.jsonencode(Fn.tostring(networkId)) },
  };
  const cloudController = helmChart('hcloud-cloud-controller-manager', CLOUD_CONTROLLER_VERSION, {
    // Every node is tainted until this chart runs; only the installer of a bootstrap chart tolerates that taint.
    bootstrap: true,
    valuesContent: toYaml({
      networking: { enabled: true, clusterCIDR: K3S_POD_RANGE },
      env: {
        // Flannel carries pod traffic, so the network needs no routes.
        HCLOUD_NETWORK_ROUTES_ENABLED: { value: 'false' },
        HCLOUD_LOAD_BALANCERS_LOCATION: { value: config.location },
        HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP: { value: 'true' },
      },
    }),
  });
  return [secret, cloudController, helmChart('hcloud-csi', CSI_DRIVER_VERSION)].map(toYaml).join('---\n');
}

function helmChart(chart: string, version: string, spec: object = {}): object {
  return {
    apiVersion: 'helm.cattle.io/v1',
    kind: 'HelmChart',
    metadata: { name: chart, namespace: 'kube-system' },
    spec: { repo: 'https://charts.hetzner.cloud', chart, version, targetNamespace: 'kube-system', ...spec },
  };
}
