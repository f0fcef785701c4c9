// Old prices and the history of use, with a real Prometheus.
import { expect, test } from 'vitest';
import { requireHost } from '../support/host.js';
import { type Lab, startOwnLab } from '../support/lab.js';
import { type PastSeries, startPrometheus } from '../support/prometheus.js';
import { editYaml, expectExit, query, serverOf } from '../support/resize.js';
import { part } from '../support/story.js';

const GIB = 2 ** 30;
const NOW = Date.now();
const BOOTED_DAYS_AGO = 5;
const WORKERS = ['lab-worker-0', 'lab-worker-1'];

let lab: Lab;

/** Ten minutes a week, three days ago and ten days ago. */
const isPeak = (days: number) => days % 7 >= 3 && days % 7 < 3 + 10 / 1440;

/** As kube-prometheus-stack has them: the instance is an address, and only node_uname_info has the name. */
async function exporterSeries(gibAgo: (days: number) => number | undefined, cluster = 'ours'): Promise<PastSeries[]> {
  const servers = await Promise.all(WORKERS.map((name) => serverOf(lab, name)));
  return servers.flatMap(({ name, private_net: [{ ip }] }) => {
    const labels = { cluster, job: 'node-exporter', instance: `${ip}:9100` };
    const seen = (value: (days: number) => number) => (days: number) =>
      gibAgo(days) === undefined ? undefined : value(days);
    return [
      {
        name: 'node_uname_info',
        labels: { ...labels, nodename: cluster === 'ours' ? name : `other-${name}` },
        valueAgo: seen(() => 1),
      },
      {
        name: 'node_boot_time_seconds',
        labels,
        valueAgo: seen(() => Math.round(NOW / 1000 - BOOTED_DAYS_AGO * 86_400)),
      },
      { name: 'node_memory_MemTotal_bytes', labels, valueAgo: seen(() => 15 * GIB) },
      { name: 'node_memory_MemAvailable_bytes', labels, valueAgo: seen((days) => (15 - gibAgo(days)!) * GIB) },
      // Each of two cores is busy for a quarter of the time.
      ...['0', '1'].map((cpu) => ({
        ...{ name: 'node_cpu_seconds_total', labels: { ...labels, cpu, mode: 'idle' } },
        valueAgo: seen((days) => (20 - days) * 86_400 * 0.75),
      })),
    ];
  });
}

/** A Service with a chart's labels, whose pod leads to that port of this machine. */
async function serveInCluster(port: number) {
  const [name, ip] = ['prometheus', '10.42.0.9'];
  const metadata = { name, labels: { app: 'kube-prometheus-stack-prometheus' } };
  const ports = [{ name: 'http-web', port: 9090 }];
  const pod = { name, annotations: { 'lab.k3s-rescale/served-at': String(port) } };
  const addresses = [{ ip, targetRef: { kind: 'Pod', namespace: 'default', name } }];
  const items = [
    { apiVersion: 'v1', kind: 'Pod', metadata: pod, spec: { containers: [{ name, image: name }] } },
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports } },
    { apiVersion: 'v1', kind: 'Endpoints', metadata, subsets: [{ addresses, ports }] },
  ];
  await lab.kubectl(['create', '-f', '-'], { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
  const status = JSON.stringify({ status: { podIP: ip, podIPs: [{ ip }] } });
  await lab.kubectl(['patch', 'pod', name, '--subresource=status', '--type=merge', '-p', status]);
}

async function adviceWith(flags: string[], code = 0) {
  const { pools, sources } = await query(lab, ['recommend', 'worker', ...flags], code);
  const prometheus = sources.filter(({ source }: { source: string }) => source === 'prometheus');
  return { ...pools[0], prometheus };
}

const at = (port: number) => ['--prometheus', `http://127.0.0.1:${port}`];

test('an older cpx42 with a kept disk is judged by its history and by what it really costs', async (context) => {
  requireHost(context, ['prometheus', 'promtool']);
  lab = await startOwnLab({ layout: 'hcl', workers: 2, workerType: 'cpx32' });
  expectExit(await lab.cli(['apply', 'worker', '--to', 'cpx42', '--keep-disk', '--write', '--yes']), 0);
  const downsize = ['plan', 'worker/0', '--to', 'cpx32', '--write'];

  await part('a downsize shows as a rise of 10.00, unless the server is known to pay another price', async () => {
    await lab.kubectl(['delete', 'configmap', 'k3s-rescale-history', '-n=kube-system']);
    expectExit(await lab.cli(['lab', 'backdate', '.']), 0);
    const { stdout } = expectExit(await lab.cli(downsize), 0);
    expect(stdout).toMatch(/cpx42 → cpx32 .* \+10\.00 \/ \+11\.90 +25\.49 → 35\.49$/m);
    expect(stdout).toContain('Pools, net per month: worker 50.98 → 60.98.');
    expect(stdout).toMatch(/warning \[old-price\].*likely change is \+10\.00, where the list prices say -34\.00/);
    expect(expectExit(await lab.cli(['types', 'worker']), 0).stdout).toMatch(
      /^cpx32 .* \+10\.00 +-34\.00 [^]*\[old-price\]/m,
    );

    const restore = editYaml(lab, 'rescale.yaml', { 'prices.worker.cpx42': 30 });
    expect(await query(lab, downsize, 0)).toMatchObject({ monthlyChange: { net: -34 }, likelyChange: { net: 5.49 } });
    restore();
  });

  await part('one reading, or a Prometheus that is down, shrinks nothing', async () => {
    const advice = await adviceWith(at(9), 1);
    expect(advice).toMatchObject({
      verdict: 'right',
      history: { memory: { coveredMs: 0 }, cpu: { hoursOfWeek: 168 } },
    });
    expect(advice.prometheus).toMatchObject([
      { gives: [], problems: [{ problem: expect.stringContaining('did not answer') }] },
    ]);
  });

  await part(
    "a quiet fortnight does, in spite of a day's gap, a roll, and another cluster with the same addresses",
    async () => {
      const ours = await exporterSeries((days) =>
        days > 1 && days < 2 ? undefined : Math.abs(days - BOOTED_DAYS_AGO - 0.01) < 0.005 ? 4.5 : 2.5,
      );
      const advice = await adviceWith(
        at(await startPrometheus(14, [...ours, ...(await exporterSeries(() => 14, 'other'))])),
      );
      expect(advice.verdict).toBe('too-large');
      expect(advice.options).toMatchObject([
        { kind: 'replace', command: expect.stringMatching(/replace worker --to \w+ --write --accept delete-server/) },
        { kind: 'resize', type: 'cx43' },
        { kind: 'keep' },
      ]);
      expect(advice.history.memory.coveredMs / 86_400_000).toBeCloseTo(13, 1);
      expect(advice.history.cpu.peakShare * 8).toBeCloseTo(0.5, 1);
    },
  );

  await part('a weekly peak of ten minutes does not, from a Prometheus that is found in the cluster', async () => {
    await serveInCluster(await startPrometheus(14, await exporterSeries((days) => (isPeak(days) ? 6 : 2.5))));
    const advice = await adviceWith([]);
    expect(advice).toMatchObject({
      verdict: 'right',
      prometheus: [{ address: 'default/prometheus:9090', problems: [{ nodes: ['lab-control-plane-0'] }] }],
    });
    expect(advice.notes.join()).toMatch(/is not enough: .*memory/);
  });

  await part("nor do gaps that hide the peak, in the series of the kubelets' cAdvisor", async () => {
    const series = WORKERS.map((node) => ({
      ...{ name: 'container_memory_working_set_bytes', labels: { id: '/', node } },
      valueAgo: (days: number) => (Math.abs((days % 7) - 3) < 0.2 ? undefined : 2.5 * GIB),
    }));
    const { stdout } = expectExit(await lab.cli(['recommend', 'worker', ...at(await startPrometheus(14, series))]), 0);
    expect(stdout).toMatch(/memory of 2 nodes, 13\.\d days within 14 days, with \d+ hours of the week never seen/);
    expect(stdout).toContain('The size is right');
  });
});
