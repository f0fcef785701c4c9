// Resizes a pool or a node: plan, snapshot, resize, commit. Copy it into your project and add your own steps.
// Usage: node resize.mjs POOL|NODE TYPE [--yes]. After a failure, run it again.
import process from 'node:process';
import { Failure, isRefusal, planResize, resize, snapshot, UsageError } from 'k3s-rescale/runbooks';
import { $, argv, echo, question } from 'zx';

// Without this, Ctrl-C would end the script at once, perhaps with a server off.
const stop = new globalThis.AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stop.abort(name));

const confirm = async (text) => argv.yes === true || (await question(`${text} [y/N] `)) === 'y';

function onEvent(event) {
  if (event.type === 'node-started') echo`Resizing ${event.node} (${event.position} of ${event.of})`;
  if (event.type === 'notice') echo(event.message);
}

try {
  const [target, to] = argv._;
  if (!to) throw new UsageError('Usage: node resize.mjs POOL|NODE TYPE [--yes]');
  const options = { nodes: [target], to, write: true, confirm, onEvent, signal: stop.signal };

  const { concerns } = await planResize(options);
  for (const { severity, message, remedy = '' } of concerns) echo`${severity}: ${message} ${remedy}`;
  if (concerns.some(isRefusal)) throw new Failure('The plan is refused. Nothing was changed.');

  const backup = await snapshot({ name: `before-${to}`, confirm, signal: stop.signal });
  echo`The snapshot is in ${backup.localPath}`;

  for (const { node, before, after } of await resize(options)) echo`${node}: ${before.type} to ${after.type}, verified`;

  const changed = await $`git diff --name-only HEAD`.lines();
  if (changed.length > 0 && (await confirm(`Commit ${changed.join(', ')}?`))) {
    await $`git commit --all --message ${`Resize ${target} to ${to}`}`;
  }
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  process.stderr.write(`${error.message}\n`);
  process.exitCode = error.exitCode;
}
