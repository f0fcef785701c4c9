// `set` in a project without a cluster.yaml.
import { readdirSync, statSync } from 'node:fs';
import { absolutePath } from '../../clients/project/settings-file.js';
import { isResize, plannedServers } from '../../inspector/servers.js';
import type { TypeChange } from '../../model/cluster/proposal.js';
import { describeConcern, isRefusal, withConsent } from '../../model/consent/concern.js';
import { editsOf } from '../../model/hcl/describe.js';
import { draftEdit, type Problem } from '../../model/hcl/draft.js';
import { describeEdits } from '../../model/hcl/edit.js';
import { expandPool } from '../../model/hcl/kube-hetzner.js';
import { Modules } from '../../model/hcl/modules.js';
import type { Rewrite } from '../../model/hcl/places.js';
import { Failure, UsageError } from '../../model/util/errors.js';
import { listed } from '../../model/util/text.js';
import { typeConcerns } from '../../runbooks/checks/types.js';
import type { Session } from '../../runbooks/engine/session.js';
import { findProvedEdit, proveEdit, unwritable } from '../../runbooks/fleet/edit-proof.js';
import type { ManagedNode, PlannedFleet } from '../../runbooks/fleet/fleet.js';
import { filesBehind, obstacleTo, readProblem } from '../../runbooks/fleet/hcl-edits.js';
import { readFleet } from '../../runbooks/fleet/read.js';
import { selectNodes } from '../../runbooks/fleet/select.js';
import type { ClusterOptions } from './options.js';
import { printProgress } from './output/print.js';
import { describeProposal, describeResult } from './output/proposal.js';
import { describeConcerns } from './output/run-plan.js';
import { proposeAsPullRequest } from './pull-request.js';
import { type Outcome, runQuery } from './run-session.js';

export interface SetOptions extends ClusterOptions {
  readonly expand?: boolean;
  readonly write?: boolean;
  readonly pr?: boolean;
  readonly allowAttribute?: string[];
}

interface Task {
  readonly fleet: PlannedFleet;
  readonly problem: Problem;
  readonly title: string;
  readonly changes: readonly TypeChange[];
  /** For `--expand`, which has nothing to search for. */
  readonly expansion?: readonly Rewrite[];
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
    const fleet = await readFleet(session);
    const nodes = selectNodes(fleet, { names: [selector] });
    const task = await (to === undefined
      ? expansion(session, fleet, nodes, selector)
      : resize(session, fleet, nodes, selector, to));
    if ((task.expansion ?? task.changes).length === 0) {
      return { text: 'The configuration already says that.', json: { changed: false, edits: [] } };
    }
    return options.write || options.pr ? write(session, task, options) : print(session, task);
  });
}

async function resize(
  session: Session,
  fleet: PlannedFleet,
  nodes: readonly ManagedNode[],
  selector: string,
  to: string,
): Promise<Task> {
  const resized = nodes.filter(({ server }) => server.server_type.name !== to);
  const concerns = withConsent(
    resized.flatMap((target) => typeConcerns(target, to, fleet.types)),
    [],
  );
  // A risk is accepted later, at `apply`, so it does not stop the edit.
  const impossible = concerns.filter((concern) => isRefusal(concern) && !concern.risk);
  if (impossible.length > 0) throw new Failure(`${describeConcerns(impossible)}\nNothing was changed.`);
  for (const { message, risk } of concerns) {
    const consent = risk ? ` "k3s-rescale apply" will need --accept ${risk}.` : '';
    session.emit({ type: 'notice', message: message + consent });
  }

  const edited = nodes.filter(({ configured }) => configured !== to);
  return {
    fleet,
    problem: await readProblem(
      session,
      fleet.plan,
      edited.map(({ address }) => ({ address, type: to })),
    ),
    title: `Resize ${nodes.length > 1 ? `pool ${selector}` : (nodes[0]?.name ?? selector)} to ${to}`,
    changes: edited.map(({ name, server, planned }) => ({
      node: name,
      from: server.server_type.name,
      diskGb: server.primary_disk_size,
      to,
      keepDisk: planned?.keepDiskAfter ?? false,
    })),
  };
}

async function expansion(
  session: Session,
  fleet: PlannedFleet,
  nodes: readonly ManagedNode[],
  pool: string,
): Promise<Task> {
  const problem = await readProblem(session, fleet.plan, []);
  const expanded = nodes.reduce((sources, { address }) => {
    const { splice, obstacle } = expandPool(new Modules(sources, problem.variables), address);
    if (obstacle !== undefined) throw new UsageError(obstacle);
    return splice ? sources.spliced(splice) : sources;
  }, problem.sources);
  return {
    fleet,
    problem,
    title: `List the nodes of pool ${pool.replace(/\/.*/, '')}`,
    changes: [],
    expansion: expanded.rewrites,
  };
}

function print(session: Session, { fleet, problem, expansion }: Task): Outcome {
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

async function write(
  session: Session,
  { fleet, problem, title, changes, expansion }: Task,
  options: SetOptions,
): Promise<Outcome> {
  const trial = { problem, before: fleet.plan, nodes: fleet.nodes, allowAttributes: options.allowAttribute };
  const prove = (): ReturnType<typeof proveEdit> =>
    expansion ? proveEdit(session, trial, expansion) : findProvedEdit(session, trial);
  const { rewrites, after, remark, unseen } = await session.ask('prove the edit', prove, 'plan');
  if (remark) session.emit({ type: 'notice', message: remark });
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
