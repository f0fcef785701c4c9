import type { Clients } from '../../clients/clients.js';
import { StateLocked } from '../../clients/terraform/failures.js';
import type { Timeouts } from '../../model/settings/settings.js';
import { formatDuration } from '../../model/util/duration.js';
import { Failure } from '../../model/util/errors.js';

/** Only a plan tests the state lock, and a plan that targets a missing address does no other work. */
const NO_RESOURCE = 'terraform_data.k3s_rescale_lock_probe';

/** Detects a running Terraform apply. An apply that finds a server running cuts its power to change its type. */
export class ApplyWatch {
  private atWorkSince: number | undefined;
  private unknownSince: number | undefined;

  constructor(
    private readonly clients: Clients,
    private readonly timeouts: Timeouts,
  ) {}

  /** This needs no state lock, which some backends lack. It sees only what a killed run left on this machine. */
  async orphans(serverId: number): Promise<string[]> {
    const isAtWork = await this.clients.workstation.hasOrphanedApply(serverId);
    return isAtWork ? ['the Terraform apply of a run that was killed is still running on this machine'] : [];
  }

  /** What prevents a power-on now. Throws once an apply has been in the way for `timeouts.plan`. */
  async obstacles(serverId: number): Promise<string[]> {
    const { clock } = this.clients;
    const { plan: patienceMs, unattended } = this.timeouts;
    const lock = await this.probe(serverId);
    const atWork = lock instanceof StateLocked ? [lock.message] : await this.orphans(serverId);
    if (atWork.length > 0) {
      this.unknownSince = undefined;
      if (clock.now() - (this.atWorkSince ??= clock.now()) < patienceMs) return atWork;
      throw new Failure(
        `The server was not powered on, because an apply would cut its power again, and one was still running after ${formatDuration(patienceMs)} (timeouts.plan): ${atWork.join()}`,
      );
    }
    this.atWorkSince = undefined;
    if (lock === 'free') this.unknownSince = undefined;
    // An apply that has begun elsewhere will have reached the server by then.
    if (lock === 'free' || clock.now() - (this.unknownSince ??= clock.now()) >= unattended) return [];
    return [
      `the lock of this server's Terraform state cannot be seen from here; if the server stays off for ${formatDuration(unattended)}, no apply is running`,
    ];
  }

  private async probe(serverId: number): Promise<StateLocked | 'free' | 'unknown'> {
    try {
      const terraform = await this.clients.project.terraform();
      // The lock of another project's state says nothing of this server.
      if (!(await terraform.stateServers()).some(({ id }) => id === serverId)) return 'unknown';
      await terraform.plan({ target: NO_RESOURCE, refreshOnly: true });
      return 'free';
    } catch (error) {
      if (error instanceof StateLocked) return error;
      if (error instanceof Failure) return 'unknown';
      throw error;
    }
  }
}
