// The engine's own power steps. Whatever a procedure does, a run must leave no server off, and none running for a
// deploy to cut its power.
import { type HetznerServer, isBusy } from '../../model/hetzner/objects.js';
import { Unreachable } from '../../model/util/errors.js';
import { NodeHandle, type ServerRef } from './node.js';
import type { Run } from './procedure.js';
import { type CheckResult, done, missing, NotYet, type Step, waiting, waitingOn } from './runner.js';

/** A guest that is still booting does not hear the power button, so it is pressed this often within the limit. */
const PRESSES = 5;

export function whileBusy(server: HetznerServer): CheckResult | undefined {
  return isBusy(server) ? waiting(`Hetzner is still working on the server (${server.status})`) : undefined;
}

/** The guard looks again before the power-on. This step gives the wait a name, and a limit of its own. */
export function noApplyAtWork({ guard }: Run, server: ServerRef): Step {
  return {
    name: 'see that no apply is at work',
    limit: 'resize',
    check: async () => waitingOn(await guard.obstacles('undo the shutdown', server)),
  };
}

/** Waits out Hetzner's lock, then starts the server if Hetzner has not. It needs neither Kubernetes nor SSH. */
export function powerOn({ session, guard }: Run, subject: ServerRef, act?: 'undo the shutdown'): Step {
  return {
    name: 'power on',
    limit: 'resize',
    repeatAfterMs: 0,
    async check() {
      const server = await (subject instanceof NodeHandle
        ? subject.readServer()
        : session.hetzner.server(subject.serverId));
      const running = done(`running as ${server.server_type.name}`);
      return whileBusy(server) ?? (server.status === 'running' ? running : missing('the server is off'));
    },
    act: () => guard.powerOn(subject, act),
  };
}

/**
 * A guest may act on an old shutdown request long after it was last seen running. So while this step waits, a server
 * that goes off is started again.
 */
export function keptOn({ guard }: Run, node: NodeHandle, step: Step): Step {
  return {
    ...step,
    async upkeep() {
      await unlessHindered(async () => {
        const server = await node.readServer();
        if (server.status === 'off' && !isBusy(server)) await guard.powerOn(node);
      });
    },
  };
}

/** The provider cuts the power of a server that is not `off`, so we get there first, gracefully. */
export function shutDown({ session, guard }: Run, node: NodeHandle): Step {
  const { emit, signal, settings } = session;
  let wasPressed = false;
  return {
    name: 'shut down',
    limit: 'shutdown',
    atOnce: true,
    repeatAfterMs: settings.timeouts.shutdown / PRESSES,
    async check() {
      const server = await node.readServer();
      return whileBusy(server) ?? (server.status === 'off' ? done('off') : missing('the guest has not powered off'));
    },
    async act() {
      // A guest that is shutting down may have taken the API with it. The guard then refuses a later press, which is
      // not an error.
      await (wasPressed ? unlessHindered(() => guard.shutDown(node)) : guard.shutDown(node));
      wasPressed = true;
    },
    async lastResort() {
      if (!signal.aborted) await unlessHindered(() => guard.cutPower(node));
      if (!guard.lastSent(node, 'cut the power')) return false;
      emit({ type: 'notice', message: `${node.name} ignores the shutdown; cutting its power, as accepted.` });
      return true;
    },
  };
}

/** For an act that the step can do without: an obstacle, or a lost reply, shows at its next look. */
async function unlessHindered(act: () => Promise<void>): Promise<void> {
  await act().catch((error: unknown) => {
    if (!(error instanceof NotYet || error instanceof Unreachable)) throw error;
  });
}
