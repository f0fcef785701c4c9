import { K3sService } from '../../../clients/guest/k3s-service.js';
import type { RemoteHost } from '../../../clients/ssh/remote-host.js';
import { formatDuration } from '../../../model/util/duration.js';
import { Failure } from '../../../model/util/errors.js';
import type { K3sRole } from '../../../model/guest/facts.js';
import { done, type Look, type Step, waiting } from '../../engine/runner.js';

/** k3s ended by itself, and systemd is starting it again. */
export class Crashed extends Failure {}

/** Follows one node's k3s from look to look. A server reports ready whatever becomes of its kubelet, so one look proves nothing. */
export class K3sWatch {
  readonly service: K3sService;
  private restarts: number | undefined;
  private running: { readonly invocation: string; readonly since: number } | undefined;

  constructor(
    private readonly host: RemoteHost,
    role: K3sRole,
    private readonly staysUpMs: number,
  ) {
    this.service = new K3sService(host, role);
  }

  /** For how long this same process has been seen to run, if it runs. Throws `Crashed`. */
  async upFor(): Promise<number | undefined> {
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
    else if (this.running?.invocation !== invocation) this.running = { invocation, since: performance.now() };
    return this.running && performance.now() - this.running.since;
  }

  async look(): Promise<Look> {
    const upMs = await this.upFor();
    const length = formatDuration(this.staysUpMs);
    if (upMs === undefined) return waiting('k3s is not running yet');
    return upMs >= this.staysUpMs ? done(`no crash in ${length}`) : waiting(`watching it for ${length}`);
  }

  /** Forgets the past, and waits until k3s says that it is ready. */
  async restart(timeoutMs: number): Promise<void> {
    this.restarts = this.running = undefined;
    await this.service.restart(timeoutMs);
  }
}

export const staysUp: Step<{ readonly k3s: K3sWatch }> = {
  name: 'k3s stays up',
  limit: 'boot',
  check: ({ k3s }) => k3s.look(),
};
