import { type ChildProcess, execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished, type TestContext, vi } from 'vitest';
import { createCredentials } from '../../lab/kubernetes/control-plane/credentials.js';
import { ensurePrograms } from '../../lab/programs/programs.js';
import { scratchDirectory } from './command.js';
import { requireHost, skipHostTest } from './host.js';

/** A cax21's. The cores are this machine's own. */
export const MEMORY_KIB = 7_916_084;
export const STORAGE_KIB = 78_425_224;

const NAMESPACES = ['--mount', '--net', '--pid'];
const PATIENTLY = { timeout: 60_000, interval: 100 };
const env = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' };

// A kubelet sets kernel tunables and makes directories. Here the host's are read-only or hidden, and all ends with `cat`.
const BOOT = `
cd "$1"
ip link set lo up
ip address add 10.0.0.7/32 dev lo
mount -t proc proc /proc
mount -o bind,ro /proc/sys /proc/sys
for tunable in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
  echo 0 > "\${tunable##*/}"
  [ ! -e /proc/sys/$tunable ] || mount -o bind "\${tunable##*/}" /proc/sys/$tunable
done
for cgroups in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do mount -o remount,bind,ro "$cgroups"; done
mount -o bind meminfo /proc/meminfo
mount -t tmpfs run /run
mount -t tmpfs log /var/log
mount -t tmpfs -o size=${STORAGE_KIB}k disk /var/lib
containerd --config containerd.toml > containerd.log 2>&1 &
"$2" --data-dir /run/etcd --unsafe-no-fsync > etcd.log 2>&1 &
"$3" --etcd-servers=http://127.0.0.1:2379 --advertise-address=10.0.0.7 --service-cluster-ip-range=10.43.0.0/16 \\
  --tls-cert-file=lab.crt --tls-private-key-file=lab.key --client-ca-file=ca.crt --service-account-issuer=test \\
  --service-account-key-file=lab.key --service-account-signing-key-file=lab.key \\
  --kubelet-preferred-address-types=InternalIP > apiserver.log 2>&1 &
echo booted
exec cat
`;

const CONTAINERD = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri".containerd]
  snapshotter = "native"
[plugins."io.containerd.grpc.v1.cri".cni]
  conf_dir = "/run/cni"
`;

/** What lets a kubelet run with no cgroups or network of its own. None of it bears on the settings under test. */
const FLAGS = [
  ...['--kubeconfig=kubeconfig', '--config-dir=conf.d', '--hostname-override=node', '--node-ip=10.0.0.7'],
  ...['--cgroups-per-qos=false', '--enforce-node-allocatable=', '--make-iptables-util-chains=false'],
  ...['--tls-cert-file=lab.crt', '--tls-private-key-file=lab.key', '--volume-plugin-dir=/run/plugins'],
  ...['--anonymous-auth=true', '--authorization-mode=AlwaysAllow', '--node-status-update-frequency=200ms'],
];

export type Outcome = { started: true; node: unknown; configz: unknown } | { started: false; log: string };

/** A real API server and containerd in namespaces of their own, where real kubelets are started one after another. */
export async function startKubeletRig(context: TestContext) {
  requireHost(context, ['containerd', 'curl', 'ip', 'nsenter', 'pgrep', 'unshare']);
  if (spawnSync('unshare', [...NAMESPACES, '--fork', 'true'], { env }).status !== 0) {
    skipHostTest(context, 'needs private mount, network and process namespaces');
  }
  const programs = await ensurePrograms(['etcd', 'kube-apiserver', 'kubelet']);
  const directory = scratchDirectory();
  await writeFiles(directory);
  const boot = ['sh', '-ec', BOOT, 'sh', directory, programs.etcd, programs['kube-apiserver']];
  const holder = spawn('unshare', [...NAMESPACES, '--kill-child', ...boot], { env });
  const log = logOf(holder);
  const ended = once(holder, 'close');
  onTestFinished(async () => {
    holder.stdin.end();
    await ended;
  });
  await Promise.race([once(holder.stdout, 'data'), ended.then(() => Promise.reject(new Error(log())))]);

  const at = `/proc/${holder.pid}/ns`;
  const inside = [`--mount=${at}/mnt`, `--net=${at}/net`, `--pid=${at}/pid_for_children`, 'env', '-C', directory];
  const api = async (path: string, ...options: string[]) => {
    const tls = ['--cacert', 'ca.crt', '--cert', 'lab.crt', '--key', 'lab.key'];
    const curl = ['curl', '-sS', ...tls, ...options, `https://127.0.0.1:6443${path}`];
    return (await promisify(execFile)('nsenter', [...inside, ...curl], { env })).stdout;
  };
  await vi.waitFor(() => api('/readyz', '--fail'), PATIENTLY);

  /** `files` go in its configuration directory. */
  async function tryKubelet(flags: readonly string[], files: Record<string, string>): Promise<Outcome> {
    await api('/api/v1/nodes/node', '-X', 'DELETE');
    for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, 'conf.d', name), text);
    const kubelet = spawn('nsenter', [...inside, programs.kubelet, ...FLAGS, ...flags], { env, detached: true });
    const said = logOf(kubelet);
    const closed = once(kubelet, 'close');
    let exited = false;
    void closed.then(() => (exited = true));
    try {
      return await vi.waitFor(async (): Promise<Outcome> => {
        if (exited) return { started: false, log: said() };
        // It says so only once its container manager has held the reservations to the capacity.
        if (!said().includes('Starting Kubelet Plugin Manager')) throw new Error(said());
        const node = JSON.parse(await api('/api/v1/nodes/node', '--fail'));
        if (!node.status.capacity['ephemeral-storage']) throw new Error(said());
        return { started: true, node, configz: JSON.parse(await api('/api/v1/nodes/node/proxy/configz', '--fail')) };
      }, PATIENTLY);
    } finally {
      if (!exited) process.kill(childOf(kubelet.pid!), 'SIGKILL');
      await closed;
    }
  }
  return { tryKubelet, program: programs.kubelet };
}

async function writeFiles(directory: string): Promise<void> {
  const { files } = await createCredentials(directory);
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [{ name: 'test', cluster: { server: 'https://127.0.0.1:6443', 'certificate-authority': files.ca } }],
    users: [{ name: 'test', user: { 'client-certificate': files.cert, 'client-key': files.key } }],
  };
  const meminfo = readFileSync('/proc/meminfo', 'utf8').replace(/^MemTotal:.*/, `MemTotal: ${MEMORY_KIB} kB`);
  writeFileSync(join(directory, 'kubeconfig'), JSON.stringify(kubeconfig));
  writeFileSync(join(directory, 'meminfo'), meminfo);
  writeFileSync(join(directory, 'containerd.toml'), CONTAINERD);
  mkdirSync(join(directory, 'conf.d'));
}

function logOf(child: ChildProcess): () => string {
  let text = '';
  child.stderr!.setEncoding('utf8').on('data', (chunk) => (text += chunk));
  return () => text;
}

/** nsenter forks to enter a process namespace, and passes no signal on. */
function childOf(pid: number): number {
  return parseInt(spawnSync('pgrep', ['-P', String(pid)], { env, encoding: 'utf8' }).stdout);
}
