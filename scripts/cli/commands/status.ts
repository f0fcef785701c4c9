import { basename } from 'node:path';
import type { Command } from 'commander';
import type { ConfigEdit } from '../../../runbooks/engine/events.js';
import type { Session } from '../../../runbooks/engine/session.js';
import { isAdoptable } from '../../../runbooks/queries/status/drift.js';
import { readStatus, type Status } from '../../../runbooks/queries/status/status.js';
import { addClusterOptions, type ClusterOptions, yesOption } from '../options.js';
import { unifiedDiff } from '../output/diff.js';
import { printProgress } from '../output/print.js';
import { describeStatus } from '../output/status.js';
import { type Outcome, runQuery } from '../run-session.js';

const EXAMPLES = `
Examples:
  k3s-rescale status
  k3s-rescale status --adopt                    keep a resize that was made in the console
  k3s-rescale status --format json | jq .drift

Exits 1 if there is drift, or if Terraform, Hetzner, Kubernetes or a node could not be read.
With --adopt, it exits 0 once it has saved cluster.yaml.`;

export function define(command: Command): void {
  command.option('--adopt', 'write types that were changed outside Terraform into cluster.yaml').addOption(yesOption());
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(status);
}

async function status(options: ClusterOptions & { readonly adopt?: boolean }): Promise<void> {
  await runQuery({ ...options, tokenOptional: true }, async (session) => {
    const found = await readStatus(session);
    const { clusterFile, hcl } = found.adoption;
    if (options.adopt && clusterFile) return adopt(session, found, clusterFile);
    if (options.adopt) {
      printProgress(
        hcl.length > 0 ? '--adopt edits only cluster.yaml. Write the HCL below yourself.' : 'Nothing was adopted.',
      );
    }
    const ok = found.drift.length === 0 && found.unreachable.length === 0;
    const adoption = { diff: clusterFile && diffOf(clusterFile), hcl };
    return { text: describeStatus(found), json: { ok, ...found, adoption }, exitCode: ok ? 0 : 1 };
  });
}

async function adopt(session: Session, { drift }: Status, edit: ConfigEdit): Promise<Outcome> {
  const adopted = drift.filter(isAdoptable);
  const diff = diffOf(edit);
  printProgress([...adopted.map(({ node, message }) => `${node}: ${message}.`), diff].join('\n'));
  await session.confirm(`Save ${edit.file}?`);
  await session.project.clusterFile?.save(edit.after);
  return {
    text: `Saved ${edit.file}. Commit it, and run "k3s-rescale apply" to bring the state and the Node up to date.`,
    json: { file: edit.file, adopted: adopted.map(({ node }) => node), diff },
  };
}

function diffOf({ file, before, after }: ConfigEdit): string {
  return unifiedDiff(basename(file), before, after);
}
