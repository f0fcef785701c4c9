// The main job on two workers that really boot. The tests share one lab, and each goes on from the one before.
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { expectCleanLedger, type Lab, processesOf, startLab } from '../support/lab.js';
import { barePod, create, podSpec } from '../support/manifests.js';
import { editText, editYaml, expectAtRest, expectEmptyPlan, expectExit, nodeOf, query } from '../support/resize.js';
import { sightings } from '../support/situations.js';

const WORKERS = ['lab-worker-nbg1-0', 'lab-worker-nbg1-1'] as const;
const [FIRST, SECOND] = WORKERS;
const SUCCESSOR = 'lab-worker-nbg1-2';
/** The comparison in docs/benchmark.md: a bare apply and a resize, each of both workers. It takes five further boots. */
const WHOLE_OUTAGE = Boolean(process.env.WHOLE_OUTAGE);
const SLOWLY = { timeout: 480_000, interval: 2000 };
const GIB = 2 ** 30;
const DROP_INS = '/etc/rancher/k3s/config.yaml.d';
let lab: Lab;
/** The worker that the replacement leaves alone. */
let elder: string;

beforeAll(async () => void (lab = await startLab({ nodes: 'vm', workers: 2 })));
afterAll(() => lab?.down());

const ask = async (node: string, command: string) => expectExit(await lab.ssh(node, command), 0).stdout.trim();
const askBoth = (command: string) => Promise.all(WORKERS.map((node) => ask(node, command)));
const podsOf = async (node: string) =>
  JSON.parse(await lab.kubectl(['get', 'pods', '-A', `--field-selector=spec.nodeName=${node}`, '-o=json'])).items;

const writersNode = () => lab.kubectl(['-n=records', 'get', 'pods', '-o=jsonpath={.items[0].spec.nodeName}']);
const otherThan = (node: string) => (node === FIRST ? SECOND : FIRST);

/** The writer has left that node, and its volume has each record that it reported, there and afterwards. */
async function expectRecordsToFollow(from: string) {
  const to = await writersNode();
  const written = async () => (await lab.ledger()).events.filter((event) => event.type === 'record-written');
  await expect.poll(async () => (await written()).at(-1)?.node, SLOWLY).toBe(to);
  expect(await sightings(lab, 'records-found')).toContain(`records-found ${to}`);
  const reported = (await written()).map(({ number }) => number);
  const lines = (await lab.kubectl(['-n=records', 'exec', 'deployment/writer', '--', 'cat', '/data/records'])).trim();
  const records = lines.split('\n').map((line) => line.split(' '));
  expect(records.map(([number]) => Number(number))).toEqual(records.map((_, index) => index + 1));
  expect(records.length).toBeGreaterThanOrEqual(reported.at(-1)!);
  const authors = new Set(reported.map((number) => records[number - 1]![1]));
  expect([...authors]).toEqual(expect.arrayContaining([from, to]));
  expect(authors.size).toBeGreaterThan(1);
  // The kernel would have had to replay the journal of a volume that was pulled while it was mounted.
  const disks = "findmnt -rn -o SOURCE,TARGET | grep lab~hcloud | cut -d ' ' -f 1 | cut -d / -f 3";
  const mounting = await ask(to, `for disk in $(${disks}); do dmesg | grep -F "EXT4-fs ($disk)"; done`);
  expect(mounting).toContain('mounted filesystem');
  expect(mounting).not.toContain('recovery complete');
}

async function expectCax21(node: string) {
  const facts = await ask(node, "nproc; awk '/MemTotal/ { print $2 }' /proc/meminfo; findmnt -bn -o SIZE /");
  const [cores, memoryKiB, rootBytes] = facts.split('\n').map(Number);
  expect([cores, Math.round(memoryKiB! / 2 ** 20), Math.round(rootBytes! / GIB)]).toEqual([4, 8, 75]);
}

/** Since its last boot, each worker has answered a request, the writer has gone on, and each other pod serves. */
async function untilAllServe() {
  const missing = async () => {
    const { events } = await lab.ledger();
    const since = events.slice(events.findLastIndex(({ type }) => type === 'booted'));
    const answering = since.flatMap((event) => ('answeredBy' in event ? event.answeredBy : []));
    const statuses = (await Promise.all(WORKERS.map(podsOf)))
      .flat()
      .flatMap(({ status }) => status.containerStatuses ?? {});
    return [
      ...(events.filter(({ type }) => type === 'booted').length < WORKERS.length ? ['a boot'] : []),
      ...WORKERS.filter((node) => !answering.includes(node)),
      ...(since.some(({ type }) => type === 'record-written') ? [] : ['a record']),
      ...statuses.filter(({ ready }) => !ready).map(({ name }) => name),
    ];
  };
  await expect.poll(missing, SLOWLY).toEqual([]);
}

test('the seed disk is there before systemd starts, so cloud-init cannot miss it', async () => {
  for (const log of await askBoth('dmesg')) expect(log.split('systemd[1]')[0]).toContain('[vda]');
});

test("the stack's user data joins a worker whose private interface comes late, and mounts its volume", async () => {
  const { servers } = await lab.hetzner('/servers');
  const { volumes } = await lab.hetzner('/volumes');
  for (const node of WORKERS) {
    const server = servers.find(({ name }: { name: string }) => name === node);
    const own = volumes.find(
      (volume: { server: number; name: string }) => volume.server === server.id && /data/.test(volume.name),
    );
    const seen = await ask(node, `journalctl -t k3s-find-interfaces; findmnt -n -o FSTYPE /mnt/HC_Volume_${own.id}`);
    expect(seen).toMatch(/No interface has \S+ yet\. Starting DHCP on [^]*\next4$/);
    const { spec, status } = await nodeOf(lab, node);
    expect(spec.providerID).toBe(`hcloud://${server.id}`);
    expect(status.addresses).toContainEqual({ type: 'InternalIP', address: server.private_net[0].ip });
    expect(status.nodeInfo.containerRuntimeVersion).toMatch(/^containerd:/);
  }
});

test("a guest cannot reach a port of this machine that is not the lab's", async () => {
  let connections = 0;
  const bystander = createServer((socket) => socket.end(String(++connections))).listen(0, '127.0.0.1');
  await once(bystander, 'listening');
  onTestFinished(() => void bystander.close());
  // Without its restriction, QEMU would lead this address of the guest's network to our loopback.
  const { code } = await lab.ssh(FIRST, `busybox nc -w 2 192.0.2.254 ${(bystander.address() as AddressInfo).port}`);
  expect([code, connections]).toEqual([1, 0]);
});

test('a fault that only simulated nodes have is refused', async () => {
  await expect(lab.fault('disk-full', FIRST)).rejects.toThrow(`${FIRST} is a virtual machine`);
});

test.runIf(WHOLE_OUTAGE)('as a control, a bare apply of the same change fails requests', async () => {
  const bareApply = async () => {
    await lab.resetLedger();
    expectExit(await lab.terraform(['apply', '-auto-approve', '-input=false', '-var=allow_unsafe_resize=true']), 0);
  };
  const summary = async () => (await lab.ledger()).summary;
  // The disks are kept, so that the workers can go back for the next test.
  const undo = editYaml(lab, 'cluster.yaml', { 'pools.worker-nbg1.keepDisk': true });
  const back = editYaml(lab, 'cluster.yaml', { 'pools.worker-nbg1.serverType': 'cax21' });
  await askBoth('sync');
  await bareApply();
  await expect.poll(async () => (await summary()).webRequestsFailed, SLOWLY).toBeGreaterThan(0);
  expect(await summary()).toMatchObject({ typeChanges: 2, hardPowerCuts: 2, maxNodesOut: 2, minReadyPostgres: 0 });
  await untilAllServe();
  const { webRequests, webRequestsFailed } = await summary();
  console.log(`A bare apply failed ${webRequestsFailed} of ${webRequests} requests.`);
  await askBoth('sync');
  back();
  await bareApply();
  await untilAllServe();
  undo();
  expectExit(await lab.terraform(['apply', '-auto-approve', '-input=false']), 0);
});

test('a resize from cax11 to cax21 fails no request and loses no record', async () => {
  const node = await writersNode();
  const [target, typeChanges] = WHOLE_OUTAGE ? ['worker-nbg1', 2] : [node, 1];
  await lab.fault('partition-not-grown', node);
  await lab.resetLedger();
  expectExit(await lab.cli(['apply', target, '--to', 'cax21', '--yes']), 0);
  await lab.clearFaults();
  const ledger = await lab.ledger();
  const { webRequests, webRequestsFailed, recordsWritten } = ledger.summary;
  console.log(`The resize failed ${webRequestsFailed} of ${webRequests} requests; ${recordsWritten} records.`);
  expectCleanLedger(ledger, { typeChanges, webRequestsFailed: 0, recordsLost: 0, shutdownsWithoutExclusion: 0 });
  expect(webRequests).toBeGreaterThan(100);
  await expectRecordsToFollow(node);
  await expectAtRest(lab);
  await expectEmptyPlan(lab);

  await expectCax21(node);
  // cloud-init has left this partition alone at the last boot, so the growth was ours.
  const lastGrowth = 'grep -E "growpart disabled|\'/\' resized" /var/log/cloud-init.log | tail -n 1';
  expect(await ask(node, lastGrowth)).toContain('growpart disabled');
  if (WHOLE_OUTAGE) {
    await expectCax21(otherThan(node));
    expect(await ask(otherThan(node), lastGrowth)).toContain("'/' resized");
  }
});

test('a worker is replaced by a new cax21 with no failed request and no lost record', async () => {
  const node = await writersNode();
  elder = otherThan(node);
  await lab.resetLedger();
  const consent = ['--yes', '--accept', 'delete-server', '--accept', 'lose-local-data'];
  expectExit(await lab.cli(['replace', node, '--to', 'cax21', ...consent]), 0);
  const ledger = await lab.ledger();
  const { webRequests, webRequestsFailed, recordsWritten, nodes } = ledger.summary;
  console.log(`The replacement failed ${webRequestsFailed} of ${webRequests} requests; ${recordsWritten} records.`);
  expectCleanLedger(ledger, {
    ...{ typeChanges: 0, serversCreated: 1, serversDeleted: 1, volumesCreated: 1, volumesDeleted: 1 },
    ...{ webRequestsFailed: 0, recordsLost: 0, hardPowerCuts: 0, shutdownsWithoutExclusion: 0, minServingWorkers: 2 },
  });
  expect(webRequests).toBeGreaterThan(100);
  expect(nodes.filter((name) => name.includes('worker'))).toEqual([elder, SUCCESSOR]);
  expect(ledger.events).toContainEqual(expect.objectContaining({ answeredBy: SUCCESSOR }));
  await expectRecordsToFollow(node);
  await expectCax21(SUCCESSOR);
  await expectAtRest(lab);
  await expectEmptyPlan(lab);
  expectExit(await lab.cli(['status']), 0);
});

/** The threshold is high, so that a small hog is enough. */
const SETTINGS = `
kubelet:
  kubeReserved: { cpu: 100m, memory: 200Mi, ephemeral-storage: 2Gi }
  evictionHard: { memory.available: 5Gi, nodefs.available: 10% }
`;

test('settings that the kubelet refuses are rolled back under systemd', async () => {
  appendFileSync(join(lab.dir, 'cluster.yaml'), SETTINGS);
  // A static memory manager insists that the reservations add up to its own figure.
  const own =
    'kubelet-arg+: [memory-manager-policy=Static, "reserved-memory=0:memory=100Mi", kube-reserved=memory=100Mi]';
  const restart = 'rm /var/lib/kubelet/memory_manager_state && systemctl restart k3s-agent';
  await ask(elder, `echo '${own}' > ${DROP_INS}/50-own.yaml && ${restart}`);
  await lab.kubectl(['wait', `node/${elder}`, '--for=condition=Ready', '--timeout=3m']);
  await lab.resetLedger();

  const { output } = expectExit(await lab.cli(['kubelet', 'apply', elder, '--yes']), 1);
  expect(output).toContain(`${elder} was rolled back`);
  expect(output).toContain('is not equal to the value');
  expect(await ask(elder, `ls ${DROP_INS}; systemctl is-active k3s-agent`)).toBe(
    '10-interfaces.yaml\n50-own.yaml\nactive',
  );
  expect(await sightings(lab, 'k3s-crash')).toContain(`k3s-crash ${elder}`);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, evictions: 0, webRequestsFailed: 0 });
});

test('kubelet apply gives the allocatable that was predicted', async () => {
  const { nodes } = await query(lab, ['kubelet', 'check', SUCCESSOR], 0);
  await lab.resetLedger();
  expectExit(await lab.cli(['kubelet', 'apply', SUCCESSOR, '--yes']), 0);
  const { cpu, memory, 'ephemeral-storage': storage } = (await nodeOf(lab, SUCCESSOR)).status.allocatable;
  const real = { cpu: parseInt(cpu), memory: parseInt(memory) * 1024, 'ephemeral-storage': Number(storage) };
  expect(real).toEqual(nodes[0].allocatable.after);
  expect(real).not.toEqual(nodes[0].allocatable.now);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, evictions: 0, k3sRestarts: 1, webRequestsFailed: 0 });
});

test('a memory hog is evicted, and kubelet verify reports it', async () => {
  expectExit(await lab.cli(['kubelet', 'verify', SUCCESSOR]), 0);
  // Files in memory count against a pod, and are far quicker to make under emulation. One emptyDir holds too little.
  const fill = 'fallocate -l 1600M /a/all && fallocate -l 1600M /b/all && sleep 9999';
  const volumeMounts = ['a', 'b'].map((name) => ({ name, mountPath: `/${name}` }));
  const volumes = volumeMounts.map(({ name }) => ({ name, emptyDir: { medium: 'Memory' } }));
  const hog = { name: 'hog', image: 'lab/busybox:1', command: ['sh', '-c', fill], volumeMounts };
  await create(lab, [barePod('hog', { ...podSpec(SUCCESSOR), containers: [hog], volumes })]);
  await lab.kubectl(['wait', 'pod/hog', '--for=jsonpath={.status.reason}=Evicted', '--timeout=3m']);
  expect(expectExit(await lab.cli(['kubelet', 'verify', SUCCESSOR]), 1).stdout).toMatch(/default\/hog.*evicted/i);
});

test('a login that is refused during a boot says why', async () => {
  const addUser =
    'useradd -m -p "*" operator1 && cp -r /root/.ssh /home/operator1 && chown -R operator1 /home/operator1';
  await ask(elder, `${addUser} && echo 'System is booting up.' > /run/nologin`);
  editText(lab, 'rescale.yaml', `${elder}:\n`, `${elder}:\n      user: operator1\n`);
  const { stdout } = expectExit(await lab.cli(['status']), 1);
  expect(stdout.replace(/\s+/g, ' ')).toContain('closed the SSH connection. It said: "System is booting up."');
});

test('a missing kubelet directory is not blamed on SSH', async () => {
  await ask(SUCCESSOR, 'systemctl stop k3s-agent && mv /var/lib/kubelet /var/lib/kubelet.away');
  const { stdout } = expectExit(await lab.cli(['doctor']), 1);
  expect(stdout.replace(/\s+/g, ' ')).toMatch(/There is no \/var\/lib\/kubelet.*SSH works\./);
});

test('as a control, a power cut without a drain fails requests', async () => {
  const { id } = lab.servers.find(({ name }) => name === elder)!;
  await lab.resetLedger();
  await lab.hetzner(`/servers/${id}/actions/poweroff`, { method: 'POST' });
  const summary = async () => (await lab.ledger()).summary;
  await expect.poll(async () => (await summary()).hardPowerCuts, SLOWLY).toBe(1);
  await expect.poll(async () => (await summary()).webRequestsFailed, SLOWLY).toBeGreaterThan(0);
});

test('no QEMU process outlives a lab that is killed', async () => {
  const daemon = (await processesOf(lab.dir)).find(({ command }) => command.includes('daemon.js'))!;
  const machines = async () => (await processesOf('qemu-system-x86_64')).map(({ pid }) => pid);
  const { stdout } = await lab.run('pgrep', ['-P', String(daemon.pid), 'qemu']);
  const own = stdout.trim().split('\n').map(Number);
  expect(await machines()).toEqual(expect.arrayContaining(own));
  // Of the three workers, one is deleted and one is off.
  expect(own).toHaveLength(1);
  process.kill(daemon.pid, 'SIGKILL');
  await expect.poll(async () => (await machines()).filter((pid) => own.includes(pid)), SLOWLY).toEqual([]);
});
