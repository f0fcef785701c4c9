// `--to` and `--keep-disk` for nodes that the operator's own Terraform files describe.
import { plannedServers } from '../../../inspector/servers.js';
import { type Concern, refusal } from '../../../model/consent/concern.js';
import { editsOf } from '../../../model/hcl/describe.js';
import { draftEdit } from '../../../model/hcl/draft.js';
import { describeEdits, type HclEdit } from '../../../model/hcl/edit.js';
import type { Rewrite } from '../../../model/hcl/places.js';
import type { Sources } from '../../../model/hcl/sources.js';
import { listed } from '../../../model/util/text.js';
import type { Job, Request } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import { findProvedEdit, unwritable } from '../../fleet/edit-proof.js';
import type { PlannedFleet } from '../../fleet/fleet.js';
import { namesOf, obstacleTo, readProblem, type Wish } from '../../fleet/hcl-edits.js';

/** The edit that the configuration still needs for this job. */
export function wishOf({ target, goal, outage }: Job): Wish | undefined {
  const keepDisk = outage === 'power-cycle' && goal?.keepDisk === true && !target.planned?.keepDiskAfter;
  if (!goal?.needsEdit && !keepDisk) return undefined;
  return { address: target.address, type: goal.needsEdit ? goal.to : undefined, keepDisk: keepDisk || undefined };
}

interface HclReview {
  readonly concerns: readonly Concern[];
  /** How the files will be at the end of the run, as far as that can be told before a plan. */
  readonly edits?: readonly HclEdit[];
  readonly editor?: HclEditor;
}

/** Writes nothing. Each edit is checked with a plan later, when its node's turn comes. */
export async function reviewHclEdits(
  session: Session,
  fleet: PlannedFleet,
  jobs: readonly Job[],
  request: Request,
): Promise<HclReview> {
  // A node that an earlier run left out of service is finished even without --write, unless its disk would then grow.
  const wishes = jobs
    .filter(({ target, goal }) => !target.declared && goal?.toType !== undefined)
    .filter((job) => request.write === true || !job.target.marker || wishOf(job)?.keepDisk)
    .flatMap((job) => wishOf(job) ?? []);
  if (wishes.length === 0) return { concerns: [] };
  const problem = await readProblem(session, fleet.plan, wishes);
  const draft = draftEdit(problem);
  const obstacle = obstacleTo(draft, problem, fleet.nodes) ?? unwritable(session, draft?.rewrites ?? []);
  if (obstacle || !draft) return { concerns: obstacle ? [obstacle] : [] };
  const edits = draft.isGuess ? [] : editsOf(draft.rewrites);
  if (request.write) {
    const message =
      'Your Terraform files are edited node by node, just before each resize, and only if a plan shows that nothing else changes.';
    return {
      concerns: [{ rule: 'edits-files', severity: 'note', message }],
      edits,
      editor: new HclEditor(session, fleet, wishes, request),
    };
  }
  const what = wishes.some(({ type }) => type !== undefined) ? 'type' : 'keep_disk';
  const message = `The ${what} of ${listed(namesOf(wishes, fleet.nodes))} is set in your own Terraform files, which are edited only when you ask.`;
  const byHand = draft.isGuess ? '' : ` Or write this, then run "k3s-rescale apply":\n\n${describeEdits(edits)}`;
  return { concerns: [refusal('edit-by-hand', message, `Add --write.${byHand}`)] };
}

/**
 * One run's edits. They are made node by node, so that a run that ends early leaves no resize pending for a plain
 * Terraform apply.
 */
export class HclEditor {
  private waiting: readonly Wish[];
  /** Each file that this run has edited: as it found it, and as it left it. */
  private history = new Map<string, Rewrite>();

  constructor(
    private readonly session: Session,
    private readonly fleet: PlannedFleet,
    wishes: readonly Wish[],
    private readonly request: Request,
  ) {
    this.waiting = wishes;
  }

  isWaiting(address: string): boolean {
    return this.waiting.some((wish) => wish.address === address);
  }

  /**
   * Checks one node's edit with a plan, and saves it. Returns the files that it changed, and a function that undoes it.
   */
  async write(address: string): Promise<{ files: string[]; isWhole: boolean; putBack: () => void }> {
    const { session, fleet, request, waiting, history } = this;
    const { plan: before } = await (await session.project.terraform()).plan();
    const problem = await readProblem(
      session,
      before,
      waiting.filter((wish) => wish.address === address),
      waiting,
    );
    const trial = {
      problem: { ...problem, original: this.original(problem.sources) },
      before,
      nodes: fleet.nodes,
      allowAttributes: request.allowAttributes,
    };
    const { rewrites, after, unseen, remark } = await findProvedEdit(session, trial);
    if (remark) session.emit({ type: 'notice', message: remark });
    const putBack = problem.sources.places.save(rewrites, { keep: true });

    this.history = new Map(history);
    for (const { file, text } of rewrites) {
      const earlier = history.get(file.name);
      this.history.set(file.name, { file: earlier?.text === file.text ? earlier.file : file, text });
    }
    const servers = new Map(plannedServers(after).map((server) => [server.address, server]));
    this.waiting = waiting.filter(({ address: other, type, keepDisk }) => {
      const server = servers.get(other);
      return (
        (type !== undefined && server?.typeAfter?.toLowerCase() !== type) ||
        (keepDisk === true && !server?.keepDiskAfter)
      );
    });
    return {
      files: rewrites.map(({ file }) => file.name),
      isWhole: unseen === undefined,
      putBack: () => {
        putBack();
        [this.waiting, this.history] = [waiting, history];
      },
    };
  }

  /** Undefined once somebody else has edited one of those files too. */
  private original(sources: Sources): Sources | undefined {
    const rewrites = [...this.history.values()].flatMap(({ file, text }) => {
      const now = sources.places.dataFile(file.name);
      return now?.text === text ? { file: { ...file, text }, text: file.text } : [];
    });
    return rewrites.length > 0 && rewrites.length === this.history.size ? sources.with(...rewrites) : undefined;
  }
}
