import type { SavedPlan } from '../../../clients/terraform/port.js';
import type { Risk } from '../../../model/consent/concern.js';
import { soakOn } from '../../../model/stored/journal.js';
import { Failure, messageOf, Unreachable } from '../../../model/util/errors.js';
import { copyToJournal, removeMarker } from '../../engine/journal.js';
import type { Work } from '../../engine/procedure.js';
import { done, missing, NotYet, once, type Step, waiting } from '../../engine/runner.js';
import { LockLost } from '../../exclusion/lock.js';
import { type Configuration, type Purpose, unlessStale } from './configuration.js';
import { bootstrapEdits } from './membership.js';
import { type Departure, isRebuild, removalOf } from './moves.js';
import type { Undo } from './roster.js';

export const DELETION = 'delete the server';
const MOST_APPLIES = 3;

/** One server's way out of the configuration, the cluster, the cloud and the state. */
export class Deletion {
  /** Hetzner no longer has the server. */
  isGone = false;
  /** The apply has succeeded. */
  isComplete = false;
  private undoEdit: Undo | undefined;
  private saved: SavedPlan | undefined;
  private failedApplies = 0;

  constructor(
    private readonly work: Work,
    private readonly configuration: Configuration,
    private readonly move: Departure,
  ) {}

  get hasFailed(): boolean {
    return this.failedApplies > 0;
  }

  private get accepted(): readonly Risk[] {
    return this.move.isUnused ? ['lose-local-data'] : this.work.session.accepted;
  }

  /**
   * Plans the deletion before the drain. The edit is undone at once, because somebody else's deploy must not find it
   * until the node is empty.
   */
  rehearse(): Step {
    const { work, configuration, move } = this;
    const check: Step['check'] = async () => {
      const undo = await configuration.edit(...(await bootstrapEdits(work, configuration)), removalOf(move));
      try {
        await this.plan();
      } finally {
        await undo?.();
      }
      return done(`it ${isRebuild(move) ? 'recreates' : 'deletes'} ${move.address}, and touches no other server`);
    };
    return {
      name: 'plan and inspect the deletion',
      limit: 'plan',
      when: () => !work.node.marker?.shutdownAsked,
      check,
    };
  }

  /** The last steps that can still be undone. */
  prepare(): Step[] {
    const { session, guard, node } = this.work;
    const plan = async (): Promise<void> => {
      this.undoEdit ??= await this.configuration.edit(removalOf(this.move));
      this.saved = await this.plan();
    };
    const deleteNode: Step = {
      name: 'delete the Node',
      limit: 'boot',
      async check() {
        const seen = await node.readNode();
        if (!seen) return done();
        return seen.metadata.deletionTimestamp ? waiting('a finalizer holds the Node') : missing('the Node is there');
      },
      async act() {
        // The journal's copy is all that is left of the marker afterwards, and somebody may remove it at any time.
        const { node: seen, marker } = node.seen;
        const copy = async (): Promise<void> => seen && marker && copyToJournal(session, seen, marker);
        await copy();
        await guard.removeNode(node);
        await copy();
      },
    };
    return [once('edit, plan and inspect', 'plan', plan), deleteNode];
  }

  undo(): Step {
    const undo = async (): Promise<void> => this.undoEdit?.();
    return { ...once('undo the edit', 'answer', undo), when: () => this.undoEdit !== undefined };
  }

  /** Hetzner, not Terraform's exit code, says whether the server is gone. */
  carryOut(): Step[] {
    const { work, configuration, move } = this;
    const { session, node, baseline } = work;
    const deleteServer: Step = {
      name: DELETION,
      limit: 'resize',
      repeatAfterMs: 0,
      check: async () => {
        const server = (await session.hetzner.servers()).find(({ id }) => id === node.serverId);
        this.isGone = !server;
        if (this.isGone) return done(`server ${node.serverId} no longer exists`);
        if (this.isComplete || server?.status === 'deleting') return waiting('Hetzner still lists the server');
        this.saved ??= await this.plan();
        return missing('the server exists');
      },
      act: () => this.apply(),
    };
    const sweep = (): Promise<void> => configuration.sweep(work, node, move.address, this.accepted);
    // The baseline outlives the marker, so that a rerun does not take what this has left behind for the normal state.
    const forget = (): Promise<void> =>
      removeMarker(session, node, work.soak() ?? soakOn(node.name, baseline, session.clock.date()));
    return [
      deleteServer,
      once('unmark', 'answer', forget),
      { ...once('delete what belonged to it', 'plan', sweep), when: () => !this.isComplete && !isRebuild(move) },
    ];
  }

  private async apply(): Promise<void> {
    const { saved, work } = this;
    const { session, guard, node } = work;
    if (!saved) return;
    const sentBefore = guard.sent.length;
    try {
      await unlessStale(guard.applyPlan('delete the server', node, saved));
      this.isComplete = true;
    } catch (error) {
      if (guard.sent.length === sentBefore || !(error instanceof Failure) || error instanceof LockLost) throw error;
      this.saved = undefined;
      if (error instanceof NotYet) throw error;
      this.failedApplies++;
      if (error instanceof Unreachable && this.failedApplies < MOST_APPLIES) throw error;
      const server = (await session.hetzner.servers()).find(({ id }) => id === node.serverId);
      if (server && server.status !== 'deleting') throw new Failure(`${node.name} was not deleted. ${error.message}`);
      session.emit({
        type: 'notice',
        message: `${node.name} is deleted, but the apply failed after that. ${messageOf(error)}`,
      });
    }
  }

  private async plan(): Promise<SavedPlan> {
    const { move, work } = this;
    const { address, successor } = move;
    const purpose: Purpose = {
      kind: isRebuild(move) ? 'rebuild' : 'retire',
      address,
      type: successor?.type,
      serverId: work.node.serverId,
      accept: this.accepted,
    };
    const saved = await this.configuration.planFor(purpose);
    if (saved) return saved;
    throw new Failure(`The plan does not delete ${address}.`);
  }
}
