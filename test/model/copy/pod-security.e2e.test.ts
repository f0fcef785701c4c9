import { expect, onTestFinished, test } from 'vitest';
import { podsBelowTheirStandard } from '../../../model/copy/pod-security.js';
import { PATIENTLY, startRig } from '../../lab/kubernetes/rig.js';
import { rawObjects } from '../../support/raw-objects.js';

const ENFORCE = 'pod-security.kubernetes.io/enforce';
const OF_POD = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
const OF_CONTAINER = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };

interface Change {
  annotations?: object;
  spec?: object;
  shared?: object;
  container?: object;
  own?: object;
}

const sysctl = (name: string): Change => ({ shared: { sysctls: [{ name, value: '1' }] } });
const volume = (source: object): Change => ({ spec: { volumes: [{ name: 'data', ...source }] } });

/** Each is made to a pod that meets every standard. */
const CHANGES: Record<string, Change> = {
  none: {},
  'host-network': { spec: { hostNetwork: true } },
  'host-pid': { spec: { hostPID: true } },
  'host-port': { container: { ports: [{ containerPort: 80, hostPort: 80 }] } },
  'host-path': volume({ hostPath: { path: '/data' } }),
  'probe-host': { container: { readinessProbe: { tcpSocket: { host: '10.0.0.1', port: 80 } } } },
  probe: { container: { readinessProbe: { httpGet: { port: 80 } } } },
  nfs: volume({ nfs: { server: 'nas', path: '/' } }),
  scratch: volume({ emptyDir: {} }),
  privileged: { spec: { initContainers: [{ name: 'init', image: 'x', securityContext: { privileged: true } }] } },
  escalation: { own: { allowPrivilegeEscalation: true } },
  'net-admin': { own: { capabilities: { drop: ['ALL'], add: ['NET_ADMIN'] } } },
  chown: { own: { capabilities: { drop: ['ALL'], add: ['CHOWN'] } } },
  bind: { own: { capabilities: { drop: ['ALL'], add: ['NET_BIND_SERVICE'] } } },
  'no-drop': { own: { capabilities: {} } },
  'root-allowed': { own: { runAsNonRoot: false } },
  'root-overridden': { shared: { runAsNonRoot: false }, own: { runAsNonRoot: true } },
  'user-zero': { shared: { runAsUser: 0 }, own: { runAsUser: 1 } },
  'no-seccomp': { shared: { seccompProfile: undefined } },
  'own-seccomp': { shared: { seccompProfile: undefined }, own: OF_POD },
  'seccomp-off': { own: { seccompProfile: { type: 'Unconfined' } } },
  'apparmor-off': { own: { appArmorProfile: { type: 'Unconfined' } } },
  'apparmor-annotation': { annotations: { 'container.apparmor.security.beta.kubernetes.io/main': 'unconfined' } },
  'selinux-type': { shared: { seLinuxOptions: { type: 'spc_t' } } },
  'selinux-engine': { own: { seLinuxOptions: { type: 'container_engine_t' } } },
  'selinux-level': { shared: { seLinuxOptions: { level: 's0' } } },
  'proc-mount': { spec: { hostUsers: false }, own: { procMount: 'Unmasked' } },
  somaxconn: sysctl('net.core.somaxconn'),
  syncookies: sysctl('net.ipv4.tcp_syncookies'),
  keepalive: sysctl('net.ipv4.tcp_keepalive_time'),
  rmem: sysctl('net.ipv4.tcp_rmem'),
};

const Namespace = ['privileged latest', 'baseline v1.28', 'baseline latest', 'restricted v1.21', 'restricted latest']
  .map((each) => each.split(' '))
  .map(([level, version]) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: {
      name: `${level}-${version!.replace('.', '-')}`,
      labels: { [ENFORCE]: level, [`${ENFORCE}-version`]: version },
    },
  }));

const Pod = Namespace.flatMap(({ metadata: { name: namespace } }) =>
  Object.entries(CHANGES).map(([name, { annotations, spec, shared, container, own }]) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace, name: `${namespace}.${name}`, annotations },
    spec: {
      securityContext: { ...OF_POD, ...shared },
      containers: [{ name: 'main', image: 'x', securityContext: { ...OF_CONTAINER, ...own }, ...container }],
      ...spec,
    },
  })),
);

test('we find the same pods below their standard as the API server does', async () => {
  const rig = await startRig();
  onTestFinished(() => rig.close());
  await rig.addNode('cp', 'server', { 'cluster-init': true }).boot();
  const listOf = (items: object[]) => ({ apiVersion: 'v1', kind: 'List', items });
  await expect.poll(() => rig.kubectl('apply -f -', listOf(Namespace)), PATIENTLY).toBeTruthy();

  const { stdout, stderr } = await rig.attempt('create --dry-run=server --validate=false -o name -f -', listOf(Pod));
  const denied = [...stderr.matchAll(/pods "(([^.]+)\..+?)" is forbidden: violates PodSecurity/g)];
  expect(denied.length + stdout.trim().split('\n').length, stderr).toBe(Pod.length);
  expect(podsBelowTheirStandard(rawObjects({ Namespace, Pod }))).toEqual(
    denied.map(([, name, namespace]) => `${namespace}/${name}`),
  );
});
