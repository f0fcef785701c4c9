import type { RunEvent } from '../../runbooks/engine/events.js';
import { createSession } from '../../runbooks/engine/session.js';
import { checkoutFor } from '../../simulation/clients/checkout.js';
import { guestsFor } from '../../simulation/clients/guests.js';
import { hetznerFor } from '../../simulation/clients/hetzner.js';
import { kubernetesFor } from '../../simulation/clients/kubernetes.js';
import { Process } from '../../simulation/clients/process.js';
import { workstationFor } from '../../simulation/clients/workstation.js';
import type { Cast } from '../../simulation/scenario.js';
import { settingsFor } from '../../simulation/settings.js';

/** A session for a query whose whole answer a story wants to see. The checker knows nothing of it, so it may only read. */
export function onlooker(
  { world, operator }: Pick<Cast, 'world' | 'operator'>,
  emit: (event: RunEvent) => void = () => {},
) {
  const { copy, name, computer } = operator;
  const process = new Process(world.stage, 0);
  return createSession(
    {
      settings: settingsFor({ name: 'status' }, undefined),
      accepted: [],
      confirm: () => Promise.reject(new Error('An onlooker agrees to nothing.')),
      signal: new AbortController().signal,
      emit,
    },
    {
      project: checkoutFor(world, process, copy),
      hetzner: hetznerFor(world, process),
      kubernetes: kubernetesFor(world, process),
      guests: guestsFor(world, process, copy),
      workstation: workstationFor(world, process, name, computer),
      clock: process,
    },
  );
}
