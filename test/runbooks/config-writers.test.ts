import { expect, test } from 'vitest';
import { readPlan } from '../../inspector/index.js';
import { followingWriters } from '../../runbooks/procedures/resize/config-writers.js';
import type { Job } from '../../runbooks/procedures/resize/jobs.js';
import type { Survey } from '../../runbooks/procedures/resize/survey.js';
import type { Session } from '../../runbooks/engine/session.js';
import { hetznerServer, hetznerType } from '../support/hetzner-objects.js';
import { server, view } from '../support/kube-objects.js';
import { entry, planOf } from '../support/plans.js';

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
  const target = {
    ...{ name: 'a', nodeName: 'a', role: 'control-plane', configured, server: hetznerServer(1, 'a', live) },
    address: 'module.k.module.control_planes["0-0-p"].hcloud_server.server',
    lastResize: resizedFrom && { from: resizedFrom, to: live },
  };
  const options = { 'kubelet-arg': [`kube-reserved=cpu=250m,memory=${reserved},ephemeral-storage=1Gi`] };
  const survey = {
    nodes: [target],
    view: view({ nodes: [server('a')] }),
    plan: readPlan(JSON.stringify(planOf(...changes))),
    types: ['cax11', 'cax21', 'cax31', 'cax41'].map((name) => hetznerType(name)),
    guests: { answered: new Map([['a', { setup: { files: [{ path: 'config.yaml', options }], flags: {} } }]]) },
  } as unknown as Survey;
  const jobs = (to ? [{ target, to }] : []) as unknown as Job[];
  const { due, concerns } = followingWriters({ useSsh: true, settings: {} } as Session, survey, jobs);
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
