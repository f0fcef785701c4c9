// `set` in a project without a cluster.yaml.
import { readdirSync, statSync } from 'node:fs';
import { absolutePath } from '../../clients/project/settings-file.js';
import { isResize, plannedServers } from '../../inspector/servers.js';
import { describeConcern } from '../../model/consent/concern.js';
import { editsOf } from '../../model/hcl/describe.js';
import { draftEdit } from '../../model/hcl/draft.js';
import { describeEdits } from '../../model/hcl/edit.js';
import { Failure, UsageError } from '../../model/util/errors.js';
import { listed } from '../../model/util/text.js';
import type { Session } from '../../runbooks/engine/session.js';
import { unwritable } from '../../runbooks/fleet/edit-proof.js';
import { filesBehind, obstacleTo } from '../../runbooks/fleet/hcl-edits.js';
import { findHclTask, type HclTask, proveHclTask } from '../../runbooks/queries/set.js';
import type { ClusterOptions } from './options.js';
import { printProgress } from './output/print.js';
import { describeProposal, describeResult } from './output/proposal.js';
import { proposeAsPullRequest } from './pull-request.js';
import { type Outcome, runQuery } from './run-session.js';

export interface SetOptions extends ClusterOptions {
  readonly expand?: boolean;
  readonly write?: boolean;
  readonly pr?: boolean;
  readonly allowAttribute?: string[];
}

const PROJECT_FILE = /\.(tf|tofu)(\.json)?$|^(cdktf\.json|rescale\.yaml|terragrunt\.hcl)$/;

/** With no type, it turns the pool's `count` into a `nodes` map. */
export function setInHcl(selector: string, to: string | undefined, options: SetOptions): Promise<void> {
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
    const task = await findHclTask(session, selector, to);
    if ((task.expansion ?? task.changes).length === 0) {
      return { text: 'The configuration already says that.', json: { changed: false, edits: [] } };
    }
    return options.write || options.pr ? write(session, task, options) : print(session, task);
  });
}

function print(session: Session, { fleet, problem, expansion }: HclTask): Outcome {
  const draft = expansion ? undefined : draftEdit(problem);
  const obstacle = expansion ? undefined : obstacleTo(draft, problem, fleet.nodes);
  if (obstacle) throw new Failure(`No file was changed. ${describeConcern(obstacle)}`);
  if (draft?.isGuess) {
    throw new Failure(
      'No file was changed. Only Terraform can evaluate the expression that sets this type, so there is no edit to print.\n' +
        'Add --write, which tries each value that the type may come from, and keeps the edit whose plan is right.',
    );
  }
  const rewrites = expansion ?? draft?.rewrites ?? [];
  const edits = editsOf(rewrites);
  const next = expansion ? 'check that the plan is empty' : 'run "k3s-rescale apply"';
  const obstacleToWriting = unwritable(session, rewrites)?.message;
  const offer = obstacleToWriting ?? 'With --write or --pr, it is written for you after a plan has checked it.';
  return {
    text: `${describeEdits(edits)}\n\n# No file was changed. Write this, then ${next}.\n# ${offer}`,
    json: { changed: false, edits },
  };
}

async function write(session: Session, task: HclTask, options: SetOptions): Promise<Outcome> {
  const { problem, title, changes } = task;
  const { rewrites, after, unseen } = await proveHclTask(session, task, options.allowAttribute);
  const edits = editsOf(rewrites);
  const proposal = { title, changes, concerns: [] };
  const { places } = problem.sources;
  const files = rewrites.map(({ file }) => file.name);
  printProgress(
    `${describeProposal(proposal, describeEdits(edits))}\nA plan shows that this edit changes ${unseen === undefined ? 'nothing else' : 'no other server or volume'}.`,
  );
  const ask = async (question: string): Promise<void> => {
    await session.confirm(question);
    session.signal.throwIfAborted();
  };

  const pullRequest = options.pr
    ? await proposeAsPullRequest(
        rewrites.map((rewrite) => places.encode(rewrite)),
        proposal,
        ask,
        filesBehind(problem, rewrites).map((file) => places.pathOf(file)),
      )
    : undefined;
  if (!options.pr) {
    await ask(`Save ${listed(files)}?`);
    places.save(rewrites, { keep: true });
  }
  return {
    text: describeResult(listed(files), proposal, pullRequest, plannedServers(after).filter(isResize).length),
    json: { changed: true, files, changes, edits, pullRequest },
  };
}
