import { expect, test } from 'vitest';
import type { Guests } from '../../../../clients/guest/port.js';
import { readPlan } from '../../../../inspector/index.js';
import type { Job } from '../../../../runbooks/engine/procedure.js';
import { followingWriters } from '../../../../runbooks/procedures/resize/config-writers.js';
import { fleetOf, k3sSetup, managed, withGuest } from '../../../support/fleet.js';
import { server } from '../../../support/kube-objects.js';
import { entry, planOf } from '../../../support/plans.js';
import { portWith } from '../../../support/ports.js';
import { sessionWith } from '../../../support/session.js';

interface Case {
  live?: string;
  configured?: string;
  /** The type that this run gives it. */
  to?: string;
  resizedFrom?: string;
  reserved?: string;
  writers?: string[];
}

function outcome({ live = 'cax11', configured = 'cax21', to, resizedFrom, reserved = '512Mi', ...rest }: Case) {
  const { writers = ['control_plane_config'] } = rest;
  const changes = writers.map((name) => entry(`module.k.terraform_data.${name}["0-0-p"]`, ['delete', 'create']));
  const target = managed('a', {
    ...{ role: 'control-plane', live, configured, node: server('a') },
    address: 'module.k.module.control_planes["0-0-p"].hcloud_server.server',
    lastResize: resizedFrom ? { version: 1, from: resizedFrom, to: live, at: '2026-03-01T12:00:00Z' } : undefined,
  });
  const options = { 'kubelet-arg': [`kube-reserved=cpu=250m,memory=${reserved},ephemeral-storage=1Gi`] };
  const planned = { ...fleetOf(target), plan: readPlan(JSON.stringify(planOf(...changes))) };
  const fleet = withGuest(planned, 'a', k3sSetup({ files: [{ path: 'config.yaml', options }] }));
  const goal = to && { to, toType: undefined, keepDisk: false, needsEdit: false };
  const jobs: Job[] = goal ? [{ target, outage: 'power-cycle', goal }] : [];
  const { due, concerns } = followingWriters(sessionWith({}, { guests: portWith<Guests>() }).session, fleet, jobs);
  return [due.length, ...concerns.map(({ rule }) => rule)];
}

const RUNS = [1, 'writer-follows', 'api-downtime'];

test.each<[string, Case, unknown[]]>([
  ['follows a resize that crosses a tier', { to: 'cax21' }, RUNS],
  ['is found again by a rerun', { live: 'cax21', resizedFrom: 'cax11' }, RUNS],
  [
    'is left alone once it has run and is pending anew',
    { live: 'cax21', resizedFrom: 'cax11', reserved: '1024Mi' },
    [0],
  ],
  ['is left alone within one tier', { live: 'cax31', configured: 'cax41', to: 'cax41', reserved: '1500Mi' }, [0]],
  ['is left alone on 2.x, where the reservation is fixed', { to: 'cax21', reserved: '1500Mi' }, [0]],
  [
    'waits while a resize is pending',
    { live: 'cax21', configured: 'cax31', resizedFrom: 'cax11' },
    [0, 'writer-pending'],
  ],
  [
    'waits if it would bring an edit of all nodes along',
    { to: 'cax21', writers: ['control_plane_config', 'agent_config'] },
    [0, 'writer-pending'],
  ],
])("a control plane's pending config writer %s", (_, given, expected) => {
  expect(outcome(given)).toEqual(expected);
});
