import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { shellQuote } from '../../clients/workstation/program.js';
import { CLUSTER_FILE } from '../../model/cluster/config.js';
import { Failure } from '../../model/util/errors.js';
import { allocatableOf, capacityOf, itemsOf, type KubeNode, nameOf, nodeSchema } from '../../model/kube/objects.js';
import { formatBytes } from '../../model/util/quantity.js';
import { printProgress } from './output/print.js';
import { change } from './output/run-plan.js';
import { table } from './output/table.js';
import { brokenInvariants, type TemporaryLab } from '../demo/temporary-lab.js';

/** There is one control plane, so the API stops during its turn. */
const CONSENT = ['--accept', 'api-downtime'];
const RESIZE = ['--to', 'cax21', ...CONSENT];
/** A run's progress lines begin with the time. */
const STEP = /^\d\d:\d\d:\d\d /;
const NODE_DONE = /^\S+ \S+ is done: /;
const NODE_STARTED = /^\S+ \S+ \(\d+ of \d+\)$/;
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
  const showRun = (perNode: RegExp, ...argv: [string, ...string[]]): Promise<void> =>
    showAndRun(lab, argv, signal, perNode);
  const before = await readNodes(lab);

  chapter('The cluster has one control plane and three workers, all cax11, and runs Postgres on cloud volumes.');
  await show(
    'kubectl',
    'get',
    'pods',
    '--namespace=db',
    '--output=custom-columns=POD:.metadata.name,NODE:.spec.nodeName',
  );

  chapter('Which size do the nodes need?');
  await show('k3s-rescale', 'recommend');

  chapter('The workers are too small. We choose cax21, for the control plane too, and try it on a copy first.');
  await show('k3s-rescale', 'rehearse', ...RESIZE);

  chapter('Now do it. All four nodes go to cax21, one at a time, workers first.');
  await showRun(NODE_DONE, 'k3s-rescale', 'apply', ...RESIZE, '--yes');

  chapter(`The bigger nodes can afford reservations and eviction thresholds. These go into ${CLUSTER_FILE}:`);
  printProgress(KUBELET_SETTINGS.trimEnd());
  await appendFile(join(lab.directory, CLUSTER_FILE), KUBELET_SETTINGS);
  await showRun(NODE_STARTED, 'k3s-rescale', 'kubelet', 'apply', ...CONSENT, '--yes');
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

/**
 * The command writes to our terminal, but gets a Ctrl-C only through us, so that it ends before the lab does. With
 * `perNode` and no terminal, only the steps that match are shown, unless the command fails.
 */
async function showAndRun(
  { directory, env }: TemporaryLab,
  [program, ...args]: [string, ...string[]],
  signal: AbortSignal,
  perNode?: RegExp,
): Promise<void> {
  signal.throwIfAborted();
  const line = [program, ...args].map(shellQuote).join(' ');
  printProgress(`\n$ ${line}`);
  const output = perNode && !process.stderr.isTTY ? 'pipe' : 2;
  const child = spawn(program, args, { cwd: directory, env, stdio: ['ignore', output, output], detached: true });
  const steps: string[] = [];
  for (const input of [child.stdout, child.stderr].filter((stream) => stream !== null)) {
    createInterface({ input }).on('line', (text) => {
      if (STEP.test(text) && !perNode?.test(text)) steps.push(text);
      else printProgress(text);
    });
  }
  const stop = (): boolean => child.kill('SIGTERM');
  signal.addEventListener('abort', stop);
  await once(child, 'close');
  signal.removeEventListener('abort', stop);
  signal.throwIfAborted();
  if (child.exitCode === 0) return;
  steps.forEach((step) => printProgress(step));
  throw new Failure(`The demo stopped: "${line}" exited with ${String(child.exitCode)}.`);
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
