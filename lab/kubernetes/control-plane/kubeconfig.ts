import { writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import type { Pem } from './credentials.js';
import { LOOPBACK } from './ports.js';

/** One context for each named port. The first is the current one. */
export function writeKubeconfig(file: string, pem: Pem, ports: Readonly<Record<string, number>>): void {
  const user = { 'client-certificate-data': btoa(pem.cert), 'client-key-data': btoa(pem.key) };
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': Object.keys(ports)[0],
    contexts: Object.keys(ports).map((name) => ({ name, context: { cluster: name, user: 'admin' } })),
    clusters: Object.entries(ports).map(([name, port]) => ({
      name,
      cluster: { server: `https://${LOOPBACK}:${port}`, 'certificate-authority-data': btoa(pem.ca) },
    })),
    users: [{ name: 'admin', user }],
  };
  writeFileSync(file, stringify(kubeconfig, { lineWidth: 0 }), { mode: 0o600 });
}
