import { counted } from '../../model/util/text.js';
import { shown } from '../attributes.js';
import { isResize } from '../servers.js';
import type { Observation, Rule, Subject } from '../subject.js';

/** What a reviewer should know of a plan that may well pass. */
export const REMARK_RULES: readonly Rule[] = [k3sRestarts, serversOff, resizedOutside, moves, localFiles];

function k3sRestarts({ writers, mode }: Subject): Observation[] {
  const roles = new Map(
    writers.filter(({ serverId }) => serverId).map(({ serverAddress, role }) => [serverAddress, role]),
  );
  if (roles.size === 0) return [];
  const controlPlanes = [...roles.values()].filter((role) => role === 'control-plane').length;
  const where = `${counted(roles.size, 'node')}${roles.size > 1 ? ' at once' : ''}`;
  const among = controlPlanes > 0 ? ` (${counted(controlPlanes, 'control plane')})` : '';
  return [
    {
      rule: 'k3s-restart',
      severity: roles.size > 1 ? 'warning' : 'note',
      address: writers.length === 1 ? writers[0]?.address : undefined,
      message: `k3s restarts on ${where}${among}; the plan shows only a hash of the new config, not which settings change`,
      remedy: roles.size > 1 && mode === 'kubelet' ? '"k3s-rescale kubelet apply" goes one node at a time.' : undefined,
    },
  ];
}

function serversOff({ servers, mode, member }: Subject): Observation[] {
  return servers
    .filter((server) => mode !== 'retire' || server !== member?.server)
    .filter(({ status }) => status !== undefined && status !== 'running')
    .map((server) => {
      const { address, change } = server;
      const state = `${shown(change, 'before', 'name')} is ${shown(change, 'before', 'status')}`;
      if (isResize(server) && server.status === 'off') {
        return { rule: 'server-off', severity: 'note', address, message: `${state} already, so no power is cut` };
      }
      const second = mode === 'resize' && !isResize(server) ? '; the resize would take a second server down' : '';
      return {
        rule: 'server-off',
        severity: 'warning',
        address,
        message: `${state}, and Terraform will not start it${second}`,
        remedy: '"k3s-rescale status" says how to bring it back.',
      };
    });
}

function resizedOutside({ servers }: Subject): Observation[] {
  return servers
    .filter(({ typeInState, typeBefore, typeAfter }) => typeInState !== typeBefore && typeInState !== typeAfter)
    .map(({ address, change }) => ({
      rule: 'resized-outside',
      severity: 'note',
      address,
      message: `Hetzner reports it as ${shown(change, 'before', 'server_type')}, which the state has yet to record`,
    }));
}

function moves({ plan }: Subject): Observation[] {
  const moved = plan.changes.filter(({ previousAddress }) => previousAddress !== undefined).length;
  if (moved === 0) return [];
  return [
    { rule: 'moved', severity: 'note', message: `${counted(moved, 'resource')} would get a new address in the state` },
  ];
}

function localFiles({ files }: Subject): Observation[] {
  return files.map(({ address }) => ({
    rule: 'local-file',
    severity: 'note',
    address,
    message: 'this file is written again where apply runs; no node is touched',
  }));
}
