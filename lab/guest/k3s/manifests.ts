import type { GuestFiles } from '../files.js';
import { isOn, type K3sConfig, listOf } from '../kubelet/k3s-config.js';
import { pathsOf } from './config.js';

const PACKAGED = [
  'ccm.yaml',
  'coredns.yaml',
  'local-storage.yaml',
  'metrics-server/metrics-server-deployment.yaml',
  'metrics-server/metrics-server-service.yaml',
  'rolebindings.yaml',
  'runtimes.yaml',
  'traefik.yaml',
];

/** k3s writes its own manifests at every start, but for the disabled ones. Nothing in the lab applies them. */
export function writePackagedManifests(files: GuestFiles, config: K3sConfig): void {
  const disabled = listOf(config.disable).flatMap((names) => names.split(','));
  if (isOn(config['disable-cloud-controller'])) disabled.push('ccm');
  for (const file of PACKAGED.filter((each) => !disabled.includes(each.replace(/[./].*/, '')))) {
    files.write(`${pathsOf(config).data}/server/manifests/${file}`, `# Stands in for k3s's ${file}.\n`, 0o600);
  }
}
