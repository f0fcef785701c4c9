import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { ApiClient, ignoring } from '../../lab/kubernetes/api/client.js';
import { CLUSTER_PROGRAMS } from '../../lab/kubernetes/cluster.js';
import { ApiServer, sendNodeTrafficThrough } from '../../lab/kubernetes/control-plane/api-server.js';
import { createCredentials } from '../../lab/kubernetes/control-plane/credentials.js';
import { EtcdMember } from '../../lab/kubernetes/control-plane/etcd-member.js';
import { writeKubeconfig } from '../../lab/kubernetes/control-plane/kubeconfig.js';
import { Ports } from '../../lab/kubernetes/control-plane/ports.js';
import { Processes } from '../../lab/kubernetes/control-plane/processes.js';
import { ensurePrograms } from '../../lab/programs/programs.js';
import { mapInParallel } from '../../model/util/parallel.js';
import type { Manifest } from './generated-clusters.js';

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

export const each = <Item>(items: readonly Item[], work: (item: Item) => Promise<unknown>) =>
  mapInParallel(items, 16, work);
export const podsPath = ({ metadata }: Manifest) => `/api/v1/namespaces/${metadata.namespace}/pods`;

/** As their controllers would. */
export function replace(api: ApiClient, pods: readonly Manifest[]) {
  return each(pods, async (pod) => {
    await api.send('DELETE', `${podsPath(pod)}/${pod.metadata.name}`).catch(ignoring(404));
    await api.send('POST', podsPath(pod), { ...pod, spec: { ...pod.spec, nodeName: undefined } });
  });
}

/**
 * Each pod's node in the end. Nothing tells when the scheduler has stopped trying a pod again, so those without a node,
 * the preempted among them, are made anew until a whole round changes nothing.
 */
export async function settle(api: ApiClient, pods: readonly Manifest[]) {
  type Live = Manifest & { spec: { nodeName?: string }; status: { nominatedNodeName?: string; conditions?: object[] } };
  const list = async (query = '') => (await api.send<{ items: Live[] }>('GET', `/api/v1/pods${query}`)).items;
  let before: string | undefined;
  for (;;) {
    await vi.waitFor(
      async () => {
        const waiting = await list('?fieldSelector=spec.nodeName%3D');
        const undecided = waiting.filter(({ status }) => !status.conditions || status.nominatedNodeName);
        expect(undecided.map(({ metadata }) => metadata.name)).toEqual([]);
      },
      { timeout: 300_000, interval: 250 },
    );
    const nodeOf = new Map((await list()).map(({ metadata, spec }) => [metadata.name, spec.nodeName]));
    const now = JSON.stringify([...nodeOf]);
    if (now === before) return nodeOf;
    before = now;
    await replace(
      api,
      pods.filter(({ metadata }) => nodeOf.get(metadata.name) === undefined),
    );
  }
}
