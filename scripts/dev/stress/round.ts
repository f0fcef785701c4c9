import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseDocument } from 'yaml';
import { Hetzner } from '../../../clients/hetzner/hetzner.js';
import { askLab } from '../../../lab/control.js';
import type { FaultName } from '../../../lab/faults.js';
import { MARKER_ANNOTATION } from '../../../model/stored/marker.js';
import { brokenInvariants, type TemporaryLab } from '../../demo/temporary-lab.js';

/** The faults and kills that one resize meets before its last, undisturbed run. */
export interface Round {
  /** Which of the lab's servers, as a fraction. */
  readonly server: number;
  readonly growsDisk: boolean;
  readonly attempts: readonly Attempt[];
}

interface Attempt {
  readonly fault: FaultName | undefined;
  readonly kill: { readonly step: string; readonly afterMs: number; readonly signal: NodeJS.Signals } | undefined;
}

export interface RoundResult {
  readonly node: string;
  readonly kills: number;
  readonly failedRuns: number;
  readonly broken: readonly string[];
  readonly log: string;
}

const TYPES = ['cax11', 'cax21', 'cax31', 'cax41'];
const DISKS = [40, 80, 160, 320];

/** These faults last for ever, so the step that they hold up is given little time. */
const SHORT_LIMITS: Partial<Record<FaultName, string>> = {
  'blocked-drain': 'drain',
  'volume-stuck': 'detach',
  'shutdown-ignored': 'shutdown',
  'never-boots': 'boot',
};

/** Runs one resize through its attempts, from two checkouts in turn. One undisturbed rerun must then finish it. */
export async function playRound(lab: TemporaryLab, checkouts: readonly string[], round: Round): Promise<RoundResult> {
  const servers = await new Hetzner({ env: lab.env }).servers();
  const server = servers.toSorted((a, b) => a.name.localeCompare(b.name))[Math.floor(round.server * servers.length)];
  if (!server) throw new Error('The lab has no server.');
  const smallest = DISKS.indexOf(server.primary_disk_size);
  const isSmallest = server.server_type.name === TYPES[smallest];
  const to = TYPES[isSmallest ? smallest + 1 : smallest] ?? '';
  const keepDisk = !(round.growsDisk && isSmallest && smallest < TYPES.length - 2);
  const pool = server.name.replace(/^lab-|-\d+$/g, '');
  for (const checkout of checkouts) editYaml(join(checkout, 'cluster.yaml'), ['pools', pool, 'keepDisk'], keepDisk);

  const args = ['apply', '--to', to, server.name, '--yes', '--accept=api-downtime,downsize', '--format=json'];
  const result = { node: server.name, kills: 0, failedRuns: 0, broken: [] as string[], log: '' };
  let checkout = '';
  for (const [index, { fault, kill }] of [...round.attempts, { fault: undefined, kill: undefined }].entries()) {
    checkout = checkouts[index % checkouts.length] ?? '';
    if (fault) await askLab(lab.directory, 'fault', { name: fault });
    const limit = fault && SHORT_LIMITS[fault];
    const restore = editYaml(join(checkout, 'rescale.yaml'), ['timeouts', limit ?? 'poll'], limit ? '4s' : '100ms');
    const { code, output } = await run(lab, checkout, args, kill);
    restore();
    const { serversOff } = (await askLab(lab.directory, 'ledger', { reset: false })).summary;
    await askLab(lab.directory, 'clearFaults', {});
    result.log += `\n== ${JSON.stringify({ fault, kill, code })}\n${output}`;
    if (code === null) result.kills++;
    else if (code !== 0) result.failedRuns++;
    if (code !== null && serversOff.length > 0) result.broken.push(`exit ${code} left ${serversOff.join()} off`);
    if (code !== 0 && index === round.attempts.length) result.broken.push('the undisturbed rerun did not finish');
    // After an exit 0 the ledger is checked at once, because another run could hide what this one left undone.
    if (code === 0) break;
  }
  // The other checkouts get the edit, as they would from `git pull`.
  for (const other of checkouts.filter((path) => path !== checkout))
    copyFileSync(join(checkout, 'cluster.yaml'), join(other, 'cluster.yaml'));

  const objects = await lab.outputOf('kubectl', ['get', 'nodes,leases', '--namespace=kube-system', '--output=yaml']);
  if (objects.includes(MARKER_ANNOTATION) || /name: k3s-rescale$/m.test(objects))
    result.broken.push('a marker or the lock is left');
  result.broken.push(...brokenInvariants(await lab.takeSummary(), 1));
  return result;
}

async function run(
  { env }: TemporaryLab,
  cwd: string,
  args: string[],
  kill: Attempt['kill'],
): Promise<{ code: number | null; output: string }> {
  const child = spawn('k3s-rescale', args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  let timer: NodeJS.Timeout | undefined;
  child.stderr.on('data', (text: Buffer) => (output += text.toString()));
  createInterface({ input: child.stdout }).on('line', (line) => {
    output += `${line}\n`;
    if (kill && line.includes('"step-started","node"') && line.includes(`"step":"${kill.step}"`)) {
      timer ??= setTimeout(() => child.kill(kill.signal), kill.afterMs);
    }
  });
  await once(child, 'close');
  clearTimeout(timer);
  return { code: child.exitCode, output };
}

function editYaml(file: string, path: readonly string[], value: unknown): () => void {
  const before = readFileSync(file, 'utf8');
  const document = parseDocument(before);
  document.setIn(path, value);
  writeFileSync(file, String(document));
  return () => writeFileSync(file, before);
}
