// The server's side of the guests' stand-in for "k3s agent". A real agent gets its credentials from the server too.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { describeError } from '../errors.js';
import { Fatal } from '../guest/kubelet/fatal.js';
import { type K3sConfig, listOf, mergeConfigFiles, textOf } from '../guest/kubelet/k3s-config.js';
import { K3S_DEFAULTS } from '../guest/kubelet/kubelet.js';
import type { Pem } from '../kubernetes/control-plane/credentials.js';
import { shellWord } from '../shell.js';

const AGENT = '/var/lib/rancher/k3s/agent';
const CONFIG_DIR = `${AGENT}/etc/kubelet.conf.d`;

/** What the kubelet needs, beyond k3s's defaults, in a guest with no DNS, no iptables and a containerd of its own. */
const LAB_SETTINGS = {
  authentication: { x509: { clientCAFile: `${AGENT}/client-ca.crt` }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  cgroupDriver: 'systemd',
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
  makeIPTablesUtilChains: false,
  resolvConf: '',
  // Without these files, the kubelet generates an RSA key, which is slow under emulation.
  tlsCertFile: `${AGENT}/kubelet.crt`,
  tlsPrivateKeyFile: `${AGENT}/kubelet.key`,
};

/** Answers an agent's configuration files with the script that starts its kubelet. Returns the loopback port. */
export async function startSupervisor(pem: Pem, isAgentToken: (token: string) => boolean): Promise<number> {
  const server = createServer((request, response) => {
    text(request).then(
      (body) => response.end(answer(body, pem, isAgentToken)),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return (server.address() as AddressInfo).port;
}

/** `body` has a line for each file: its content in base64, a space, and its name. */
export function answer(body: string, pem: Pem, isAgentToken: (token: string) => boolean): string {
  const [main, ...dropIns] = [...body.matchAll(/^(\S*) (.+)$/gm)].map(([, content = '', name = '']) => ({
    name,
    text: Buffer.from(content, 'base64').toString(),
  }));
  try {
    const config = mergeConfigFiles(main?.text, dropIns);
    if (!isAgentToken(textOf(config.token))) throw new Fatal('the server does not accept the token');
    return startScript(config, pem);
  } catch (error) {
    return `echo ${shellWord(`level=fatal msg=${JSON.stringify(describeError(error))}`)} >&2; exit 1`;
  }
}

function startScript(config: K3sConfig, pem: Pem): string {
  const files = {
    [`${CONFIG_DIR}/${K3S_DEFAULTS.name}`]: K3S_DEFAULTS.text + stringify(LAB_SETTINGS),
    [`${AGENT}/client-ca.crt`]: pem.ca,
    [`${AGENT}/kubelet.crt`]: pem.cert,
    [`${AGENT}/kubelet.key`]: pem.key,
    [`${AGENT}/kubelet.kubeconfig`]: kubeconfig(textOf(config.server)),
  };
  const own = {
    'config-dir': CONFIG_DIR,
    kubeconfig: `${AGENT}/kubelet.kubeconfig`,
    'hostname-override': textOf(config['node-name']),
    'node-ip': textOf(config['node-ip']),
    'node-labels': listOf(config['node-label']).join(),
    'register-with-taints': listOf(config['node-taint']).join(),
  };
  // As in k3s, the last entry for a flag is the only one that counts.
  const flags = new Map(Object.entries(own).filter(([, value]) => value !== ''));
  for (const entry of listOf(config['kubelet-arg'])) {
    const [, name = '', value = 'true'] = /^-*([^=]*)(?:=(.*))?$/s.exec(entry) ?? [];
    flags.set(name, value);
  }
  return [
    `mkdir -p -m 700 ${AGENT} ${CONFIG_DIR}`,
    ...Object.entries(files).map(([path, content]) => `printf %s ${shellWord(content)} > ${path}`),
    `exec /usr/local/lib/lab/kubelet ${[...flags].map(([name, value]) => shellWord(`--${name}=${value}`)).join(' ')}`,
  ].join('\n');
}

function kubeconfig(server: string): string {
  const cluster = { server, 'tls-server-name': 'kubernetes', 'certificate-authority': 'client-ca.crt' };
  return stringify({
    ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'lab' },
    clusters: [{ name: 'lab', cluster }],
    users: [{ name: 'lab', user: { 'client-certificate': 'kubelet.crt', 'client-key': 'kubelet.key' } }],
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab' } }],
  });
}
