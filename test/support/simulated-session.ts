import type { RunEvent } from '../../runbooks/engine/events.js';
import { createSession } from '../../runbooks/engine/session.js';
import { checkoutFor } from '../../simulation/clients/checkout.js';
import { guestsFor } from '../../simulation/clients/guests.js';
import { hetznerFor } from '../../simulation/clients/hetzner.js';
import { kubernetesFor } from '../../simulation/clients/kubernetes.js';
import { Process } from '../../simulation/clients/process.js';
import { workstationFor } from '../../simulation/clients/workstation.js';
import type { Operator } from '../../simulation/operator.js';
import { settingsFor } from '../../simulation/settings.js';

/** A process of this operator's, for code that is none of the simulation's commands. Its acts count as an `apply`'s. */
export function simulatedSession({ world, name, computer, copy }: Operator) {
  const { stage } = world;
  const command = { name: 'apply' } as const;
  const run = stage.entries.filter(({ kind }) => kind === 'started').length + 1;
  const process = new Process(stage, run);
  computer.processes.push(process);
  stage.note({ kind: 'started', run, operator: `${name}@${computer.name}`, command, wishes: copy.wishes });

  const events: RunEvent[] = [];
  const emit = (event: RunEvent) => {
    events.push(event);
    if (event.type === 'step-started') process.sight(`step:${event.step}`);
  };
  const session = createSession(
    {
      settings: settingsFor(command, undefined),
      accepted: ['api-downtime'],
      emit,
      confirm: async () => {},
      signal: new AbortController().signal,
    },
    {
      project: checkoutFor(world, process, copy),
      hetzner: hetznerFor(world, process),
      kubernetes: kubernetesFor(world, process),
      prometheus: { queryRange: async () => [] },
      guests: guestsFor(world, process, copy),
      workstation: workstationFor(world, process, name, computer),
      clock: process,
    },
  );
  /** Resolves once the process has been killed, at the first call of this step. */
  const killedAt = (step: string) =>
    new Promise<void>((resolve) =>
      process.at({ at: `step:${step}` }, () => {
        process.state = 'dead';
        stage.note({ kind: 'ended', run, wishes: copy.wishes, exit: 'killed', message: '' });
        resolve();
      }),
    );
  return { session, events, killedAt };
}
