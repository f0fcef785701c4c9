import type { GuestAccess, K3sControl } from '../../../clients/guest/port.js';
import type { K3sRole } from '../../../model/guest/facts.js';
import { formatDuration } from '../../../model/util/duration.js';
import { Failure } from '../../../model/util/errors.js';
import type { Guard } from '../../engine/guard.js';
import type { ServerRef } from '../../engine/node.js';
import { done, type Step, waiting } from '../../engine/runner.js';
import type { Session } from '../../engine/session.js';

/** k3s ended by itself, and systemd is starting it again. */
export class Crashed extends Failure {}

/**
 * Follows one node's k3s across checks. A k3s server reports ready even if its kubelet then fails, so one check proves
 * nothing.
 */
export class K3sWatch {
  readonly service: K3sControl;
  private restarts: number | undefined;
  private running: { readonly invocation: string; readonly since: number } | undefined;

  constructor(
    private readonly session: Session,
    private readonly host: GuestAccess,
    role: K3sRole,
  ) {
    this.service = host.k3s(role);
  }

  /** For how long this same process has been seen to run, if it runs. Throws `Crashed`. */
  async upFor(): Promise<number | undefined> {
    const { clock } = this.session;
    const [{ active, subState, restarts }, invocation] = await Promise.all([
      this.service.state(),
      this.service.invocation(),
    ]);
    // systemd does not always reset its count at a restart by hand, so only a rise says anything.
    if (subState === 'auto-restart' || subState === 'failed' || restarts > (this.restarts ?? restarts)) {
      throw new Crashed(`k3s crashed on ${this.host.name}.`);
    }
    this.restarts = restarts;
    if (!active) this.running = undefined;
    else if (this.running?.invocation !== invocation) this.running = { invocation, since: clock.now() };
    return this.running && clock.now() - this.running.since;
  }

  /** Restarts k3s, resets what was seen so far, and waits until k3s reports ready. */
  async restart(guard: Guard, act: 'restart k3s' | 'revive k3s', server: ServerRef): Promise<void> {
    this.restarts = this.running = undefined;
    await guard.restartK3s(act, server, this.service);
  }

  staysUp(): Step {
    const { staysUp: lengthMs } = this.session.settings.timeouts;
    const length = formatDuration(lengthMs);
    return {
      name: 'k3s stays up',
      limit: 'boot',
      check: async () => {
        const upMs = await this.upFor();
        if (upMs === undefined) return waiting('k3s is not running yet');
        return upMs >= lengthMs ? done(`no crash in ${length}`) : waiting(`watching it for ${length}`);
      },
    };
  }

  /** The same step, which ends at once if k3s crashes instead of waiting out its limit. */
  whileUp(step: Step): Step {
    return {
      ...step,
      check: async () => ((await this.upFor()) === undefined ? waiting('k3s is not running') : step.check()),
    };
  }
}
