// The lab's one long-running process. `labUp` starts it, sends it its settings, and detaches from it once it is ready.
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import type { DaemonMessage, DaemonOrder } from './daemon-messages.js';
import { describeError } from './errors.js';
import { cdktfLayout } from './layouts/cdktf.js';
import { hclLayout } from './layouts/hcl.js';
import { kubeHetznerLayout } from './layouts/kube-hetzner.js';
import type { Layout } from './layouts/layout.js';
import { labPaths } from './paths.js';
import { inspectProcess, kill, recordChildren } from './processes.js';
import type { LabSettings, LayoutName } from './settings.js';

const LAYOUTS: Record<LayoutName, Layout> = { cdktf: cdktfLayout, hcl: hclLayout, 'kube-hetzner': kubeHetznerLayout };
const WATCH_INTERVAL_MS = 500;

const [order] = (await once(process, 'message')) as [DaemonOrder];
await runDaemon(order);

async function runDaemon({ settings, programs }: DaemonOrder): Promise<void> {
  const children = recordChildren(labPaths(settings.directory).processes);
  const end = (reason: string): void => endLab(settings.directory, children, reason);
  const onAbandoned = (): void => end('"lab up" ended before the lab was ready');
  process.on('disconnect', onAbandoned);
  if (!process.connected) onAbandoned();
  endWhenUnwanted(settings, end);
  try {
    const layout = settings.from === undefined ? LAYOUTS[settings.layout] : await layoutOfCopy(settings.from);
    tell({ kind: 'progress', text: "Writing the lab's project, and starting the stand-in for Hetzner." });
    const project = layout.writeProject(settings);
    // Loaded only now, so that the synthesis above runs meanwhile.
    const [lab] = await Promise.all([
      import('./start.js').then(({ startLab }) =>
        startLab({ settings, programs, layout, project, onProgress: (text) => tell({ kind: 'progress', text }) }),
      ),
      project,
    ]);
    const [{ serveControls }, { controlsOf }] = await Promise.all([import('./control.js'), import('./controls.js')]);
    await serveControls(settings.directory, controlsOf(lab));
    process.off('disconnect', onAbandoned);
    tell({ kind: 'ready' });
  } catch (error) {
    tell({ kind: 'failed', text: describeError(error) });
  }
}

async function layoutOfCopy(file: string): Promise<Layout> {
  const [{ copyLayout }, { readCopy }] = await Promise.all([import('./layouts/copy.js'), import('./copy/file.js')]);
  return copyLayout(readCopy(file));
}

function endWhenUnwanted({ directory, owner }: LabSettings, end: (reason: string) => void): void {
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => end(signal));
  process.on('uncaughtException', (error) => end(error.stack ?? error.message));
  const birthOfOwner = (): string | undefined => (owner === undefined ? 'none' : inspectProcess(owner)?.birth);
  const birth = birthOfOwner();
  setInterval(() => {
    if (birth === undefined || birthOfOwner() !== birth) end('its owner has ended');
    if (!existsSync(labPaths(directory).run)) end('its directory was removed');
  }, WATCH_INTERVAL_MS);
}

/** Synchronous, so that nothing in this process can restart a program while the others are being killed. */
function endLab(directory: string, children: ReadonlySet<number>, reason: string): void {
  log(`The lab ends: ${reason}`);
  try {
    for (const pid of children) [-pid, pid].forEach(kill);
    rmSync(labPaths(directory).run, { recursive: true, force: true, maxRetries: 5 });
  } finally {
    kill(-process.pid);
  }
}

function tell(message: DaemonMessage): void {
  log('text' in message ? message.text : 'Ready.');
  if (process.connected) process.send?.(message);
}

function log(text: string): void {
  process.stderr.write(`${new Date().toISOString()} ${text}\n`);
}
