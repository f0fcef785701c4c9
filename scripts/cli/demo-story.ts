import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { shellQuote } from '../../clients/workstation/program.js';
import { CLUSTER_FILE } from '../../model/cluster/config.js';
import { Failure } from '../../model/util/errors.js';
import { allocatableOf, capacityOf, itemsOf, type KubeNode, nameOf, nodeSchema } from '../../model/kube/objects.js';
import { formatBytes } from '../../model/util/quantity.js';
import { printProgress } from './output/print.js';
import { change } from './output/run-plan.js';
import { table } from './output/table.js';
import { brokenInvariants, type TemporaryLab } from '../demo/temporary-lab.js';

const STACK = 'cdktf.out/stacks/lab';
const CONSENT = ['--yes', '--accept', 'api-downtime'];
const KUBELET_SETTINGS = `
kubelet:
  kubeReserved: { cpu: 100m, memory: 300Mi, ephemeral-storage: 2Gi }
  systemReserved: { cpu: 200m, memory: 350Mi, ephemeral-storage: 4Gi }
  evictionHard: { memory.available: 150Mi, nodefs.available: 10% }
  evictionSoft: { nodefs.available: 15% }
  evictionSoftGracePeriod: { nodefs.available: 2m }
  evictionMinimumReclaim: { nodefs.available: 2Gi }
`;

/** Runs the real commands on the lab, and returns what kubectl and the ledger say about them. */
export async function tellStory(lab: TemporaryLab, signal: AbortSignal): Promise<string> {
  const show = (...argv: [string, ...string[]]): Promise<void> => showAndRun(lab, argv, signal);
  const before = await readNodes(lab);

  chapter('One control plane and three workers, all cax11, with Postgres on cloud volumes.');
  await show(
    'kubectl',
    'get',
    'pods',
    '--namespace=db',
    '--output=custom-columns=POD:.metadata.name,NODE:.spec.nodeName',
  );

  chapter("The pool's count becomes a map, so that each node can have a type of its own. That must change nothing.");
  await show('k3s-rescale', 'set', 'worker-nbg1', '--expand', '--yes');
  await lab.outputOf(process.execPath, [fileURLToPath(new URL('../../main.js', import.meta.url))]);
  await lab.outputOf('tofu', [`-chdir=${STACK}`, 'plan', '-input=false', '-out=plan']);
  await show('k3s-rescale', 'assert-plan', `${STACK}/plan`, '--expect', 'no-op');

  chapter('All four go to cax21, one at a time, workers first.');
  await show('k3s-rescale', 'apply', '--to', 'cax21', ...CONSENT);

  chapter(`The bigger nodes can afford reservations and eviction thresholds. These go into ${CLUSTER_FILE}:`);
  printProgress(KUBELET_SETTINGS.trimEnd());
  await appendFile(join(lab.directory, CLUSTER_FILE), KUBELET_SETTINGS);
  await show('k3s-rescale', 'kubelet', 'apply', ...CONSENT);
  await show('k3s-rescale', 'kubelet', 'verify');

  chapter('Before and after, as kubectl sees it.');
  const summary = await lab.takeSummary();
  const broken = brokenInvariants(summary, before.length);
  if (broken.length > 0) throw new Failure(`The lab's ledger saw something go wrong: ${broken.join('; ')}.`);
  return [
    beforeAndAfter(before, await readNodes(lab)),
    '',
    `The lab's ledger: ${summary.typeChanges} type changes, at most ${summary.maxNodesOut} node out, ${summary.hardPowerCuts} hard power cuts,`,
    `${summary.podsAtShutdown} pods at a shutdown, and never fewer than ${summary.minReadyPostgres} Postgres instance ready.`,
  ].join('\n');
}

function chapter(title: string): void {
  printProgress(`\n# ${title}`);
}

/** The command has our terminal, but hears of a Ctrl-C from us, so that the lab outlives it. */
async function showAndRun(
  { directory, env }: TemporaryLab,
  [program, ...args]: [string, ...string[]],
  signal: AbortSignal,
): Promise<void> {
  signal.throwIfAborted();
  const line = [program, ...args].map(shellQuote).join(' ');
  printProgress(`\n$ ${line}`);
  const child = spawn(program, args, { cwd: directory, env, stdio: ['ignore', 2, 2], detached: true });
  const stop = (): boolean => child.kill('SIGTERM');
  signal.addEventListener('abort', stop);
  await once(child, 'close');
  signal.removeEventListener('abort', stop);
  signal.throwIfAborted();
  if (child.exitCode !== 0) throw new Failure(`The demo stopped: "${line}" exited with ${String(child.exitCode)}.`);
}

async function readNodes(lab: TemporaryLab): Promise<KubeNode[]> {
  return itemsOf(nodeSchema).parse(JSON.parse(await lab.outputOf('kubectl', ['get', 'nodes', '--output=json'])));
}

function beforeAndAfter(before: readonly KubeNode[], after: readonly KubeNode[]): string {
  const figures = (node: KubeNode): string[] => {
    const { cores, memoryBytes, storageBytes } = capacityOf(node);
    const gib = (bytes: number): string => (bytes / 2 ** 30).toFixed(1);
    const type = node.metadata.labels['node.kubernetes.io/instance-type'] ?? '?';
    return [
      type,
      String(cores),
      gib(memoryBytes),
      gib(storageBytes),
      formatBytes(memoryBytes - allocatableOf(node).memoryBytes),
    ];
  };
  const rows = after.map((node) => {
    const old = figures(before.find((other) => nameOf(other) === nameOf(node)) ?? node);
    return [nameOf(node), ...figures(node).map((figure, column) => change(old[column] ?? '?', figure))];
  });
  return table([['node', 'type', 'cores', 'memory GiB', 'disk GiB', 'memory reserved'], ...rows]);
}
