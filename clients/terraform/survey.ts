// A data source that depends on a server is not read while that server has a change pending. A provider that it feeds is
// then left without an address or a login, and a plan of everything fails until the resize is done.
import { Failure, Unreachable, UsageError } from '../../model/util/errors.js';
import { listed } from '../../model/util/text.js';
import { RemoteExecution } from './failures.js';
import type { SavedPlan } from './port.js';
import type { StateResource } from './state.js';

interface Surveyor {
  /** With no targets, the plan is of everything. */
  plan(targets: readonly string[], refreshOnly?: boolean): Promise<SavedPlan>;
  resources(): Promise<StateResource[]>;
  onNotice(message: string): void;
}

/** What the runbooks read in a survey: servers, their volumes, and kube-hetzner's config writers. */
const NEEDED =
  /^(hcloud_(server|volume|volume_attachment)\.|(null_resource|terraform_data)\.(agent|control_plane|kubelet)_config$)/;
/** How the providers that talk to a cluster fail without their settings. */
const UNFED =
  /Kubernetes cluster unreachable|no (client config|configuration has been provided)|(localhost|127\.0\.0\.1|\[::1\]):80\b|Failed to construct REST client/;
/** The configuration's author wants this plan stopped. */
const DELIBERATE = /(pre|post)condition failed|Instance cannot be destroyed/;

/** Makes the plans that are only read: the work list, and the last check. */
export class Survey {
  /**
   * Once narrowed it stays narrowed, or the final check would mistake what the first plan did not see for new changes.
   */
  private narrowed: { readonly targets: readonly string[]; readonly unseen: string } | undefined;

  async make(surveyor: Surveyor): Promise<SavedPlan> {
    const { narrowed } = this;
    if (narrowed) return { ...(await surveyor.plan(narrowed.targets)), unseen: narrowed.unseen };
    try {
      return await surveyor.plan([]);
    } catch (error) {
      const saved = await this.narrow(surveyor, error).catch((other: unknown) => {
        // The first error says more, unless this one is temporary.
        if (other instanceof Unreachable || !(other instanceof Failure)) throw other;
      });
      if (saved) return saved;
      throw error;
    }
  }

  private async narrow(surveyor: Surveyor, error: unknown): Promise<SavedPlan | undefined> {
    if (!(error instanceof Failure) || DELIBERATE.test(error.message)) return undefined;
    if ([Unreachable, UsageError, RemoteExecution].some((kind) => error instanceof kind)) return undefined;
    const resources = await surveyor.resources();
    const needed = resources.filter(({ type, name }) => NEEDED.test(`${type}.${name}`));
    if (!needed.some(({ type }) => type === 'hcloud_server')) return undefined;
    // A refresh has no pending change. If that fails too, the configuration has some other fault.
    if (!UNFED.test(error.message.replace(/\s+/g, ' '))) await surveyor.plan([], true);

    const targets = needed.map(({ address }) => address);
    const saved = await surveyor.plan(targets);
    const seen = new Set(saved.plan.changes.map(({ module, type, name }) => [module, type, name].join()));
    const others = resources.filter(({ module, type, name }) => !seen.has([module, type, name].join()));
    const names = listed(others.map(({ address }) => address));
    const unseen = `changes to ${others.length > 0 ? `${names}, and to ` : ''}resources that are not in the state yet, because only the servers and their volumes could be planned.`;
    const cause = /Error: (.*)/.exec(error.message)?.[1] ?? 'no error was given';
    surveyor.onNotice(
      `Warning: a plan of everything fails (${cause}), as it does when a provider or a count is fed by a data source that waits for a pending change. ` +
        `Not seen: ${unseen} Read a full plan once every resize is done.`,
    );
    this.narrowed = { targets, unseen };
    return { ...saved, unseen };
  }
}
