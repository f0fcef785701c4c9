// The command of a procedure that has no command file of its own.
import type { Command } from 'commander';
import type { Role } from '../../../model/kube/objects.js';
import { counted } from '../../../model/util/text.js';
import type { Procedure } from '../../../runbooks/engine/procedure.js';
import { perform } from '../../../runbooks/procedures/perform.js';
import { addControlOptions } from '../control-options.js';
import {
  acceptOption,
  addClusterOptions,
  type ClusterOptions,
  nodesArgument,
  roleOption,
  yesOption,
} from '../options.js';
import { withVerdict } from '../output/results.js';
import { runRunbook } from '../run-session.js';

/** The control flags that `--help` lists for a procedure that runs no hooks. */
const WITHOUT_HOOKS = [
  'interactive',
  'soak',
  'window',
  'nodeEstimate',
  'drainTimeout',
  'gracePeriod',
  'podSelector',
  'check',
  'webhookEnv',
] as const;

export function defineProcedure(command: Command, procedure: Procedure): void {
  command
    .addArgument(nodesArgument())
    .addOption(roleOption())
    .addOption(acceptOption())
    .addOption(yesOption())
    .addHelpText('after', `\nExample:\n  k3s-rescale ${command.name()} worker-nbg1/0`);
  addClusterOptions(addControlOptions(command, procedure.runsHooks ? undefined : WITHOUT_HOOKS)).action(
    (names: string[], options: ClusterOptions & { readonly role?: Role }) =>
      runRunbook(options, async (session) => {
        const { nodes, verdict } = await perform(session, procedure, { names, role: options.role });
        return withVerdict(
          verdict,
          nodes.length === 0 ? 'Nothing to do.' : `Done: ${counted(nodes.length, 'node')}, verified.`,
          { nodes },
        );
      }),
  );
}
