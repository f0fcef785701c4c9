import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiClient } from '../api/client.js';
import { until } from '../waiting.js';
import type { Facilities } from './facilities.js';
import { LOOPBACK } from './ports.js';
import type { Child } from './processes.js';

const EGRESS_FILE = 'egress.json';

/** Each API group costs time at every start, and nothing in the lab uses these. */
const UNUSED_APIS = ['resource.k8s.io/v1', 'flowcontrol.apiserver.k8s.io/v1', 'certificates.k8s.io/v1'];

/** As in k3s, the API server reaches kubelets through a tunnel. So it never dials a Node's made-up address. */
export function sendNodeTrafficThrough(tunnelPort: number, { directory, credentials }: Facilities): void {
  const { ca, cert, key } = credentials.files;
  const tcp = {
    url: `https://${LOOPBACK}:${tunnelPort}`,
    tlsConfig: { caBundle: ca, clientCert: cert, clientKey: key },
  };
  const configuration = {
    apiVersion: 'apiserver.k8s.io/v1beta1',
    kind: 'EgressSelectorConfiguration',
    egressSelections: [{ name: 'cluster', connection: { proxyProtocol: 'HTTPConnect', transport: { tcp } } }],
  };
  writeFileSync(join(directory, EGRESS_FILE), JSON.stringify(configuration));
}

/** One real kube-apiserver. As in k3s, it talks only to the etcd member on its own server. */
export class ApiServer {
  ready = false;
  private process: Child | undefined;

  constructor(
    private readonly facilities: Facilities,
    private readonly host: string,
    readonly port: number,
  ) {}

  launch(etcdUrl: string): void {
    const { directory, processes, programs, credentials } = this.facilities;
    const { ca, cert, key } = credentials.files;
    this.process = processes.start(`kube-apiserver-${this.host}`, programs['kube-apiserver'], {
      'etcd-servers': etcdUrl,
      'bind-address': LOOPBACK,
      'advertise-address': LOOPBACK,
      'secure-port': this.port,
      'tls-cert-file': cert,
      'tls-private-key-file': key,
      'client-ca-file': ca,
      'anonymous-auth': false,
      'allow-privileged': true,
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': key,
      'service-account-signing-key-file': key,
      'service-cluster-ip-range': '10.43.0.0/16',
      'endpoint-reconciler-type': 'none',
      'disable-admission-plugins': 'ServiceAccount',
      'egress-selector-config-file': join(directory, EGRESS_FILE),
      'kubelet-client-certificate': cert,
      'kubelet-client-key': key,
      'kubelet-preferred-address-types': 'InternalIP,ExternalIP',
      'runtime-config': UNUSED_APIS.map((api) => `${api}=false`).join(','),
      'enable-priority-and-fairness': false,
      // Without a cache, a watch can go on at another server where it left off.
      'watch-cache': false,
      profiling: false,
    });
  }

  async whenReady(signal: AbortSignal): Promise<void> {
    const client = new ApiClient(this.port, this.facilities.credentials.pem);
    try {
      await until(() => {
        this.process?.assertRunning();
        return client.answers('/readyz', signal);
      }, signal);
      this.ready = true;
    } finally {
      client.close();
    }
  }

  /** The process is killed, because it keeps no state and a graceful stop would wait for every watch. */
  async stop(): Promise<void> {
    this.ready = false;
    await this.process?.kill();
    this.process = undefined;
  }
}
