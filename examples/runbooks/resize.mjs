// Resizes a pool or a node: plan, snapshot, resize, commit. Copy it into your project and add your own steps.
// Usage: node resize.mjs POOL|NODE TYPE [--yes]. After a failure, run it again.
import process from 'node:process';
import { createInterface } from 'node:readline/promises';
import { Failure, isRefusal, planResize, resize, snapshot, UsageError } from 'k3s-rescale/runbooks';
import { $, argv, echo } from 'zx';

// Without this, Ctrl-C would end the script at once, perhaps with a server off.
const stop = new globalThis.AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stop.abort(name));

// Ctrl-C, Ctrl-D and SIGTERM count as no.
async function confirm(text) {
  if (argv.yes === true) return true;
  const terminal = createInterface({ input: process.stdin, output: process.stdout, signal: stop.signal });
  const closed = new Promise((resolve) => terminal.once('close', resolve));
  const answer = await Promise.race([terminal.question(`${text} [y/N] `), closed]).catch(() => undefined);
  terminal.close();
  return answer === 'y';
}

function onEvent(event) {
  if (event.type === 'node-started') echo`Resizing ${event.node} (${event.position} of ${event.of})`;
  if (event.type === 'notice') echo(event.message);
}

try {
  const [target, to] = argv._;
  if (!to) throw new UsageError('Usage: node resize.mjs POOL|NODE TYPE [--yes]');
  if (argv.yes !== true && !process.stdin.isTTY) throw new UsageError('There is no terminal to ask in. Add --yes.');
  const options = { nodes: [target], to, write: true, confirm, onEvent, signal: stop.signal };

  const { concerns } = await planResize(options);
  for (const { severity, message, remedy = '' } of concerns) echo`${severity}: ${message} ${remedy}`;
  if (concerns.some(isRefusal)) throw new Failure('The plan is refused. Nothing was changed.');

  const backup = await snapshot({ name: `before-${to}`, confirm, signal: stop.signal });
  echo`The snapshot is in ${backup.localPath}`;

  for (const { node, before, after } of await resize(options)) echo`${node}: ${before.type} to ${after.type}, verified`;

  const patterns = ['*.tf', '*.tfvars', '*.hcl', 'cluster.yaml'];
  const diff = await $({ nothrow: true, quiet: true })`git diff --name-only --relative -z HEAD -- ${patterns}`;
  if (!diff.ok) echo`Nothing is committed, because git diff failed: ${diff.stderr.split('\n')[0]}`;
  const changed = diff.ok ? diff.stdout.split('\0').filter(Boolean) : [];
  if (changed.length > 0 && (await confirm(`Commit ${changed.join(', ')}?`))) {
    await $`git commit --message ${`Resize ${target} to ${to}`} -- ${changed}`;
  }
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  process.stderr.write(`${error.message}\n`);
  process.exitCode = error.exitCode;
}
