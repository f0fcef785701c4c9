import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ApiClient } from '../../lab/kubernetes/api/client.js';
import { CLUSTER_PROGRAMS } from '../../lab/kubernetes/cluster.js';
import { ApiServer, sendNodeTrafficThrough } from '../../lab/kubernetes/control-plane/api-server.js';
import { createCredentials } from '../../lab/kubernetes/control-plane/credentials.js';
import { EtcdMember } from '../../lab/kubernetes/control-plane/etcd-member.js';
import { writeKubeconfig } from '../../lab/kubernetes/control-plane/kubeconfig.js';
import { Ports } from '../../lab/kubernetes/control-plane/ports.js';
import { Processes } from '../../lab/kubernetes/control-plane/processes.js';
import { ensurePrograms } from '../../lab/programs/programs.js';

/** The lab's etcd, API server and scheduler alone. With no controllers, made-up Nodes stay Ready and cost nothing. */
export async function startBareScheduler(onClose: (close: () => Promise<void>) => void) {
  const programs = await ensurePrograms([...CLUSTER_PROGRAMS]);
  const directory = mkdtempSync(join(tmpdir(), 'rescale-scheduler-'));
  const credentials = await createCredentials(directory);
  const [processes, ports] = [new Processes(directory), new Ports()];
  const facilities = { directory, programs, credentials, processes, ports, report: () => undefined };
  const server = new ApiServer(facilities, 'only', await ports.reserve());
  const api = new ApiClient(server.port, credentials.pem);
  onClose(async () => {
    api.close();
    await processes.close();
    ports.release();
    rmSync(directory, { recursive: true, force: true });
  });

  const signal = AbortSignal.timeout(300_000);
  const etcd = await EtcdMember.create(facilities, 'only', join(directory, 'etcd'));
  etcd.launch('only', etcd.aloneAs('only'));
  await etcd.whenHealthy(signal);
  sendNodeTrafficThrough(await ports.reserve(), facilities);
  server.launch(etcd.clientUrl);
  await server.whenReady(signal);

  /** It has the default plugins and weights. Since it starts late, it sees all objects before it places any pod. */
  function startScheduling() {
    const [kubeconfig, config] = [join(directory, 'kubeconfig'), join(directory, 'scheduler.json')];
    writeKubeconfig(kubeconfig, credentials.pem, { lab: server.port });
    const configuration = {
      apiVersion: 'kubescheduler.config.k8s.io/v1',
      kind: 'KubeSchedulerConfiguration',
      clientConnection: { kubeconfig, qps: 2000, burst: 2000 },
      leaderElection: { leaderElect: false },
    };
    writeFileSync(config, JSON.stringify(configuration));
    const flags = { config, 'secure-port': 0, 'feature-gates': 'DynamicResourceAllocation=false' };
    processes.start('kube-scheduler', programs['kube-scheduler'], flags);
  }
  return { api, startScheduling };
}
