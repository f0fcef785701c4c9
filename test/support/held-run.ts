// Ways to have a run at an exact point, so that a test can signal it or change the world there without a race.
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';
import { type Result, scratchDirectory } from './command.js';
import type { Checkout } from './lab.js';
import { PATIENTLY } from './manifests.js';

/** A request to Hetzner, and all that the run had printed before it. */
export type Point = (at: { method: string; path: string; printed: (pattern: RegExp) => boolean }) => boolean;

export const firstRequest: Point = () => true;
export const shutdownRequest: Point = ({ path }) => path.endsWith('/actions/shutdown');

/** The first look at Hetzner once this step has passed. */
export function firstLookAfter(step: string): Point {
  const passed = new RegExp(`"type":"step-done","node":"[^"]+","step":"${step}"`);
  return ({ method, printed }) => method === 'GET' && printed(passed);
}

/**
 * Starts a command with `--format json` behind a proxy for the lab's Hetzner API, and returns when it is at `point`.
 * The lab has carried that request out. Its answer, and every later one, is kept from the run until `release`.
 */
export async function runUntil(checkout: Checkout, args: string[], point: Point, env: Record<string, string> = {}) {
  const upstream = new URL(checkout.env.HCLOUD_ENDPOINT!);
  const [reached, released] = [latch(), latch()];
  let holding = false;
  const proxy = createServer(async (request, response) => {
    // What the run printed before it asked is in the pipe, and has been read by the end of this turn of the loop.
    await setImmediate();
    const { method = '', url: path = '', headers } = request;
    const isPoint = !holding && point({ method, path, printed: (pattern) => pattern.test(run.output()) });
    holding ||= isPoint;
    const held = holding;
    const onward = forward({ host: upstream.hostname, port: upstream.port, method, path, headers }, async (answer) => {
      if (isPoint) reached.open();
      if (held) await released.opened;
      answer.on('error', () => response.destroy()).pipe(response.writeHead(answer.statusCode!, answer.headers));
    });
    request.pipe(onward.on('error', () => response.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());

  const HCLOUD_ENDPOINT = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}${upstream.pathname}`;
  const run = startForTest(checkout, [...args, '--format', 'json'], { ...env, HCLOUD_ENDPOINT });
  await unlessEnded(run.finished, reached.opened);
  return { ...run, release: released.open };
}

/** Kills a command at `point`, as the loss of its machine would. */
export async function killAt(checkout: Checkout, args: string[], point: Point): Promise<void> {
  const run = await runUntil(checkout, args, point);
  run.signal('SIGKILL');
  await run.finished;
}

/** Starts a command, and returns when its first node has passed the health gate but for one check, which waits for `release`. */
export async function runUntilFirstNodeIsHealthy(checkout: Checkout, args: string[]) {
  const check = join(scratchDirectory(), 'check');
  // Before the cordon a check is told no type.
  const script = `#!/bin/sh
[ -n "$K3S_RESCALE_TO_TYPE" ] || exit 0
touch "$0.reached"
while [ -e "$0" ] && [ ! -e "$0.released" ]; do sleep 0.1; done
`;
  writeFileSync(check, script, { mode: 0o755 });
  return heldBy(check, startForTest(checkout, [...args, '--check', check]));
}

/** Starts a command, and returns when it has started Terraform's apply, which waits for `release` and outlives a kill. */
export async function runUntilApply(checkout: Checkout, args: string[], env: Record<string, string> = {}) {
  const program = join(scratchDirectory(), 'tofu');
  const script = `#!/bin/sh
if [ "$1" = apply ]; then
  touch "$0.reached"
  while [ -e "$0" ] && [ ! -e "$0.released" ]; do sleep 0.1; done
fi
exec tofu "$@"
`;
  writeFileSync(program, script, { mode: 0o755 });
  return heldBy(program, startForTest(checkout, [...args, '--terraform', program], env));
}

/** Returns when this script says that the run has reached it. */
async function heldBy(script: string, run: ReturnType<typeof startForTest>) {
  await unlessEnded(
    run.finished,
    vi.waitUntil(() => existsSync(`${script}.reached`), { ...PATIENTLY, timeout: 3 * PATIENTLY.timeout }),
  );
  return { ...run, release: () => writeFileSync(`${script}.released`, '') };
}

/** A run that leaves neither a process nor a plan file behind, however its test ends. */
function startForTest(checkout: Checkout, args: string[], env: Record<string, string> = {}) {
  const run = checkout.startCli(args, { env: { TMPDIR: scratchDirectory(), ...env } });
  let ended = false;
  const finished = run.finished.finally(() => (ended = true));
  onTestFinished(async () => {
    if (!ended) run.signal('SIGKILL');
    await finished;
  });
  return { ...run, finished };
}

async function unlessEnded(finished: Promise<Result>, reached: Promise<unknown>): Promise<void> {
  const result = await Promise.race([finished, reached.then(() => undefined)]);
  if (result) throw new Error(`The run exited with ${result.code} before it could be held:\n${result.output}`);
}

function latch() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
