import { readdirSync, statSync } from 'node:fs';
import { absolutePath } from '../../clients/project/settings-file.js';
import { isRefusal, withConsent } from '../../model/consent/concern.js';
import { Failure, UsageError } from '../../model/util/errors.js';
import { describeEdits, type HclEdit } from '../../model/hcl/edit.js';
import { hclEdits, hclExpansion } from '../../runbooks/fleet/hcl-edits.js';
import { typeConcerns } from '../../runbooks/checks/types.js';
import { readFleet } from '../../runbooks/fleet/read.js';
import { selectNodes } from '../../runbooks/fleet/select.js';
import type { ClusterOptions } from './options.js';
import { describeConcerns } from './output/run-plan.js';
import { type Outcome, runQuery } from './run-session.js';

const PROJECT_FILE = /\.(tf|tofu)(\.json)?$|^(cdktf\.json|rescale\.yaml)$/;

/** `set` in a project without a cluster.yaml. With no type, it prints the pool's `count` as a `nodes` map. */
export function printHcl(selector: string, to: string | undefined, options: ClusterOptions): Promise<void> {
  const directory = absolutePath(options.dir);
  if (
    !statSync(directory, { throwIfNoEntry: false })?.isDirectory() ||
    !readdirSync(directory).some((name) => PROJECT_FILE.test(name))
  ) {
    throw new UsageError(
      `There is no cluster.yaml in ${options.dir}, and no Terraform project. Name the project with --dir.`,
    );
  }
  return runQuery({ ...options, ssh: false }, async (session) => {
    const fleet = await readFleet(session);
    const nodes = selectNodes(fleet, { names: [selector] });
    const addresses = nodes.map(({ address }) => address);
    if (to === undefined) {
      return outcomeOf(await hclExpansion(session, fleet.plan, addresses), 'check that the plan is empty');
    }
    const resized = nodes.filter(({ server }) => server.server_type.name !== to);
    const concerns = withConsent(
      resized.flatMap((target) => typeConcerns(target, to, fleet.types)),
      [],
    );
    // What needs consent gets it at `apply`.
    const impossible = concerns.filter((concern) => isRefusal(concern) && !concern.risk);
    if (impossible.length > 0) throw new Failure(`${describeConcerns(impossible)}\nNothing was changed.`);
    for (const { message } of concerns) session.emit({ type: 'notice', message });
    const edits = await hclEdits(session, fleet.plan, new Map(addresses.map((address) => [address, to])));
    return outcomeOf(edits, 'run "k3s-rescale apply"');
  });
}

function outcomeOf(edits: readonly HclEdit[], next: string): Outcome {
  const text =
    edits.length === 0
      ? 'The configuration already says that.'
      : `${describeEdits(edits)}\n\n# No file was changed. Write this, then ${next}.`;
  return { text, json: { changed: false, edits } };
}
