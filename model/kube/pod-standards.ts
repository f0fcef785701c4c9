// Kubernetes's Pod Security Standards, for Linux pods. A number is the minor version from which a value is allowed.
import { z } from 'zod';
import { listOf, optionalText, stringMap } from './metadata.js';

const CAPABILITIES = [
  ...['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE'],
  ...['SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT'],
];
const isSafeSysctl = since({
  0: [
    ...['kernel.shm_rmid_forced', 'net.ipv4.ip_local_port_range', 'net.ipv4.ip_unprivileged_port_start'],
    ...['net.ipv4.tcp_syncookies', 'net.ipv4.ping_group_range'],
  ],
  27: ['net.ipv4.ip_local_reserved_ports'],
  29: ['keepalive_time', 'keepalive_intvl', 'keepalive_probes', 'fin_timeout'].map((name) => `net.ipv4.tcp_${name}`),
  32: ['net.ipv4.tcp_rmem', 'net.ipv4.tcp_wmem'],
});
const isSafeSeLinuxType = since({
  0: ['', 'container_t', 'container_init_t', 'container_kvm_t'],
  31: ['container_engine_t'],
});
const RESTRICTED_VOLUMES = [
  ...['configMap', 'csi', 'downwardAPI', 'emptyDir', 'ephemeral', 'image', 'persistentVolumeClaim', 'projected'],
  'secret',
];
const APPARMOR_ANNOTATION = 'container.apparmor.security.beta.kubernetes.io/';

const flag = z.boolean().optional();
const profile = z.object({ type: z.string() }).optional();
const securityContext = z
  .object({
    privileged: flag,
    allowPrivilegeEscalation: flag,
    runAsNonRoot: flag,
    runAsUser: z.number().optional(),
    procMount: optionalText,
    seccompProfile: profile,
    appArmorProfile: profile,
    seLinuxOptions: z.object({ type: z.string().default(''), user: optionalText, role: optionalText }).prefault({}),
    capabilities: z.object({ add: listOf(z.string()), drop: listOf(z.string()) }).prefault({}),
    sysctls: listOf(z.object({ name: z.string() })),
  })
  .prefault({});
const target = z.object({ host: optionalText }).optional();
const handler = z.object({ httpGet: target, tcpSocket: target }).optional();
const containers = listOf(
  z.object({
    securityContext,
    ports: listOf(z.object({ hostPort: z.number().optional() })),
    ...{ livenessProbe: handler, readinessProbe: handler, startupProbe: handler },
    lifecycle: z.object({ postStart: handler, preStop: handler }).optional(),
  }),
);

/** A pod or a pod template, with the fields that the standards look at. */
export const securedPodSchema = z.object({
  metadata: z.object({ annotations: stringMap }).prefault({}),
  spec: z.object({
    ...{ hostNetwork: flag, hostPID: flag, hostIPC: flag },
    securityContext,
    containers,
    initContainers: containers,
    volumes: listOf(z.record(z.string(), z.unknown())),
  }),
});

export type SecuredPod = z.output<typeof securedPodSchema>;

/** `minor` is the version of the standard, and Infinity for the latest. */
export function meetsStandard(pod: SecuredPod, level: string | undefined, minor: number): boolean {
  if (level !== 'baseline' && level !== 'restricted') return true;
  return !usesHost(pod, minor) && isConfined(pod, minor) && (level === 'baseline' || isRestricted(pod, minor));
}

function usesHost({ spec }: SecuredPod, minor: number): boolean {
  const all = [...spec.containers, ...spec.initContainers];
  const handlers = all.flatMap(({ livenessProbe, readinessProbe, startupProbe, lifecycle }) => [
    ...[livenessProbe, readinessProbe, startupProbe],
    ...[lifecycle?.postStart, lifecycle?.preStop],
  ]);
  return (
    [spec.hostNetwork, spec.hostPID, spec.hostIPC].includes(true) ||
    spec.volumes.some((volume) => 'hostPath' in volume) ||
    all.some(({ ports }) => ports.some(({ hostPort }) => hostPort)) ||
    (minor >= 34 && handlers.some((each) => each?.httpGet?.host ?? each?.tcpSocket?.host))
  );
}

function isConfined({ metadata, spec }: SecuredPod, minor: number): boolean {
  const contexts = [spec, ...spec.containers, ...spec.initContainers].map(({ securityContext }) => securityContext);
  return (
    Object.entries(metadata.annotations).every(
      ([key, value]) => !key.startsWith(APPARMOR_ANNOTATION) || /^(runtime\/default$|localhost\/|$)/.test(value),
    ) &&
    contexts.every(
      ({ privileged, procMount = 'Default', seccompProfile, appArmorProfile, seLinuxOptions, capabilities, sysctls }) =>
        !privileged &&
        procMount === 'Default' &&
        (minor < 19 || seccompProfile?.type !== 'Unconfined') &&
        appArmorProfile?.type !== 'Unconfined' &&
        isSafeSeLinuxType(seLinuxOptions.type, minor) &&
        !seLinuxOptions.user &&
        !seLinuxOptions.role &&
        capabilities.add.every((name) => CAPABILITIES.includes(name)) &&
        sysctls.every(({ name }) => isSafeSysctl(name, minor)),
    )
  );
}

function isRestricted({ spec }: SecuredPod, minor: number): boolean {
  const { securityContext: shared } = spec;
  return (
    spec.volumes.every((volume) => RESTRICTED_VOLUMES.some((source) => source in volume)) &&
    [...spec.containers, ...spec.initContainers].every(({ securityContext: own }) => {
      const { add, drop } = own.capabilities;
      return (
        shared.runAsNonRoot !== false &&
        (own.runAsNonRoot ?? shared.runAsNonRoot) === true &&
        (minor < 8 || own.allowPrivilegeEscalation === false) &&
        (minor < 19 || (own.seccompProfile ?? shared.seccompProfile) !== undefined) &&
        (minor < 22 || (drop.includes('ALL') && add.every((name) => name === 'NET_BIND_SERVICE'))) &&
        (minor < 23 || (own.runAsUser !== 0 && shared.runAsUser !== 0))
      );
    })
  );
}

function since(allowed: Readonly<Record<number, readonly string[]>>): (value: string, minor: number) => boolean {
  return (value, minor) =>
    Object.entries(allowed).some(([first, values]) => Number(first) <= minor && values.includes(value));
}
