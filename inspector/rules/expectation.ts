import { counted } from '../../model/util/text.js';
import { isSensitive, shown } from '../attributes.js';
import { changesMembers } from '../member.js';
import { writtenTypes } from '../written-type.js';
import { matchesNode, type Server } from '../servers.js';
import type { Observation, Rule, Subject } from '../subject.js';

/** Is it the plan that was asked for? */
export const EXPECTATION_RULES: readonly Rule[] = [
  noResize,
  ignoredTypes,
  severalResizes,
  unexpectedResizes,
  nodeCount,
  wrongNode,
  wrongType,
  noConfigWriter,
];

function noResize({ mode, resizes, servers }: Subject): Observation[] {
  if (mode !== 'resize' || resizes.length > 0) return [];
  const onlyKeepDisk = servers.some(({ changedAttributes }) => changedAttributes.join() === 'keep_disk');
  return [
    {
      rule: 'no-resize',
      severity: 'refusal',
      message: 'a resize was expected, but no server would change its type in place',
      remedy: onlyKeepDisk
        ? 'Change server_type too: keep_disk alone does nothing, and a kept disk grows only with another change of type.'
        : 'Check that the edit is saved and synthesised, that no per-node type overrides it, that no lifecycle block has server_type in its ignore_changes, and that it is not applied already.',
    },
  ];
}

/**
 * A plan does not show lifecycle blocks, but only ignore_changes can make it keep a type that the configuration does
 * not ask for.
 */
function ignoredTypes({ plan, servers }: Subject): Observation[] {
  const writtenFor = writtenTypes(plan);
  return servers.flatMap(({ address, action, change, typeBefore, typeAfter }): Observation[] => {
    if ((action !== 'no-op' && action !== 'update') || typeAfter !== typeBefore) return [];
    const written = writtenFor(address);
    if (written === undefined || written === typeAfter || isSensitive(change, 'server_type')) return [];
    return [
      {
        rule: 'type-ignored',
        severity: 'warning',
        address,
        message: `the configuration says ${written}, yet the plan leaves it at ${shown(change, 'after', 'server_type')}, because its lifecycle block has ignore_changes for server_type`,
        remedy: 'To resize it, take server_type out of ignore_changes, and plan again.',
      },
    ];
  });
}

function severalResizes({ mode, resizes }: Subject): Observation[] {
  if (mode !== 'resize' || resizes.length < 2) return [];
  return resizes.map((server) => ({
    rule: 'several-resizes',
    severity: 'refusal',
    address: server.address,
    message: `${typeChange(server)}, one of ${resizes.length} servers that would go down together`,
    remedy: 'Change one node in each pull request, or let "k3s-rescale apply" roll them one at a time.',
  }));
}

const INSTEAD_OF_A_RESIZE = {
  'no-op': 'Take the type change out, or judge it with "k3s-rescale assert-plan --expect resize".',
  kubelet:
    'Finish the resize first, with "k3s-rescale apply". Targeting a config writer pulls in every pending server.',
  routine: 'Run "k3s-rescale apply" first, then plan again. A plain Terraform apply would cut its power.',
  add: 'Take the type change out, or finish it first with "k3s-rescale apply".',
  retire: 'Take the type change out, or finish it first with "k3s-rescale apply".',
};

/** A replacement with another type counts too, so that no waiver lets it through. */
function unexpectedResizes({ mode, resizes, servers }: Subject): Observation[] {
  if (mode === 'resize') return [];
  const retyped = servers.filter(({ changedAttributes }) => changedAttributes.includes('server_type'));
  return (mode === 'routine' ? retyped : resizes).map((server) => ({
    rule: 'unexpected-resize',
    severity: 'refusal',
    address: server.address,
    message: `${typeChange(server)}, which cuts its power`,
    remedy: INSTEAD_OF_A_RESIZE[mode],
  }));
}

function nodeCount({ mode, resizes, servers }: Subject): Observation[] {
  if (mode !== 'resize' || resizes.length === 0) return [];
  const count = (wanted: string): number => servers.filter(({ action }) => action === wanted).length;
  const growth = count('create') - count('delete');
  if (growth === 0) return [];
  // The servers themselves are refused one by one; this says why.
  return [
    {
      rule: 'node-count',
      severity: 'warning',
      message: `type and node count change together: ${counted(Math.abs(growth), 'server')} ${growth > 0 ? 'more' : 'fewer'}`,
      remedy: 'Change the number of nodes in a pull request of its own, and carry that out with "k3s-rescale scale".',
    },
  ];
}

function wrongNode({ options: { node }, mode, member, servers, resizes, writers }: Subject): Observation[] {
  if (node === undefined || member) return [];
  const refusal = (message: string, address?: string): Observation => ({
    rule: 'wrong-node',
    severity: 'refusal',
    address,
    message,
    remedy: 'Check the edit and the directory. A node is given by its name, its address, its id or POOL/KEY.',
  });
  const named = servers.filter((server) => matchesNode(server, node));
  if (named.length === 0) return [refusal(`no server in the plan is ${node}`)];
  if (named.length > 1) return [refusal(`${node} matches ${named.length} servers in the plan`)];
  if (changesMembers(mode)) {
    const action = mode === 'add' ? 'create' : 'delete';
    return servers
      .filter((server) => server.action === action)
      .map(({ address }) => refusal(`the plan would ${action} this server, but ${node} was expected`, address));
  }
  if (mode === 'kubelet') {
    return writers
      .filter(({ serverAddress }) => serverAddress !== named[0]?.address)
      .map(({ address }) => refusal(`this writes to a node other than ${node}`, address));
  }
  return resizes
    .filter((server) => !named.includes(server))
    .map((server) => refusal(`${typeChange(server)}, but ${node} was expected to change`, server.address));
}

function wrongType({ options: { node, to }, mode, member, servers, resizes }: Subject): Observation[] {
  if (to === undefined || mode === 'retire') return [];
  const isMeant = (server: Server): boolean =>
    mode === 'add' ? server === member?.server : !node || matchesNode(server, node);
  const meant = mode === 'resize' ? resizes : servers.filter(isMeant);
  return meant
    .filter(({ typeAfter }) => typeAfter?.toLowerCase() !== to.toLowerCase())
    .map(({ address, change }) => ({
      rule: 'wrong-type',
      severity: 'refusal',
      address,
      message: `its type would be ${shown(change, 'after', 'server_type')}, but ${to} was expected`,
      remedy: 'Correct the type in the configuration, or the one that is expected.',
    }));
}

function noConfigWriter({ mode, writers }: Subject): Observation[] {
  if (mode !== 'kubelet' || writers.length > 0) return [];
  return [
    {
      rule: 'no-config-writer',
      severity: 'refusal',
      message: 'a kubelet change was expected, but no k3s config writer would run',
      remedy:
        'Check that the edit is saved. Where "k3s-rescale kubelet apply" writes the settings over SSH, use "k3s-rescale assert-plan --expect no-op".',
    },
  ];
}

function typeChange({ change }: Server): string {
  const [before, after] = [shown(change, 'before', 'server_type'), shown(change, 'after', 'server_type')];
  return `${shown(change, 'before', 'name')} would go from ${before} to ${after}`;
}
