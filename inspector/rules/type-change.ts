import { findServerType, isDownsize, typeChangeObstacles, withdrawalOf } from '../../model/hetzner/server-types.js';
import { didYouMean } from '../../model/util/suggest.js';
import { isSensitive, isUnknown, SENSITIVE, shown } from '../attributes.js';
import { asString } from '../json.js';
import type { Server } from '../servers.js';
import type { Observation, Rule, Subject } from '../subject.js';

type TypeRule = (server: Server, subject: Subject) => Observation[];

/** What Terraform plans as a clean update, and Hetzner refuses only once the power is cut. */
export const TYPE_RULES: readonly Rule[] = [
  spelling,
  unknownType,
  withdrawn,
  obstacles,
  undoing,
  downsize,
  diskKept,
].map(
  (rule: TypeRule) => (subject) =>
    subject.resizes
      .filter(({ change }) => !isUnknown(change, 'server_type'))
      .flatMap((server) => rule(server, subject).map((found) => ({ ...found, address: server.address }))),
);

const OUTSIDE_AMERICA = ['fsn1', 'nbg1', 'hel1', 'sin'];
const TYPE_NAME = /^[a-z][a-z0-9-]*$/;

/** A new server's type can be misspelt too, and every later plan would then resize it. */
export function typeOfNewMember({ member }: Subject): Observation[] {
  const server = member?.server;
  if (server?.action !== 'create' || isUnknown(server.change, 'server_type')) return [];
  return spelling(server).map((found) => ({ ...found, address: server.address }));
}

function spelling(server: Server): Observation[] {
  const written = server.typeAfter ?? '';
  if (TYPE_NAME.test(written)) return [];
  const type = targetOf(server);
  const corrected = type.trim().toLowerCase();
  const comesBack = TYPE_NAME.test(written.toLowerCase()) || /^\d+$/.test(written);
  return [
    {
      rule: 'type-spelling',
      severity: 'refusal',
      message: comesBack
        ? `the type is written "${type}", but the state holds its lower-case name, so every apply would cut the power again`
        : `"${type}" is not a type's name, which Hetzner would say only after the power is cut`,
      remedy: TYPE_NAME.test(corrected) ? `Write "${corrected}".` : "Write the type's name in lower case, not its id.",
    },
  ];
}

function unknownType(server: Server, { types }: Subject): Observation[] {
  const { typeAfter = '' } = server;
  if (!TYPE_NAME.test(typeAfter) || findServerType(typeAfter, types)) return [];
  const names = targetOf(server) === SENSITIVE ? [] : types.map(({ name }) => name);
  return [
    {
      rule: 'unknown-type',
      severity: 'warning',
      message: `${targetOf(server)} is not a known type, so its architecture and disk were not checked`,
      remedy: `"k3s-rescale plan" asks Hetzner about it.${didYouMean(typeAfter.slice(0, 20), names)}`,
    },
  ];
}

/** Terraform plans such a server without complaint. If it is a replacement, the old one is gone before the order fails. */
export function newServersOfWithdrawnTypes({ servers, options }: Subject): Observation[] {
  return servers.flatMap((server): Observation[] => {
    const { action, address, change, typeAfter = '' } = server;
    const withdrawal = action === 'create' || action === 'replace' ? withdrawalOf(typeAfter) : undefined;
    if (!withdrawal || options.serverTypes) return [];
    const location = [change.after.location, change.after.datacenter].map(asString).find(Boolean)?.replace(/-.*/, '');
    const isSure = withdrawal === 'everywhere' || OUTSIDE_AMERICA.includes(location ?? '');
    if (!isSure && location !== undefined) return [];
    const where = withdrawal === 'everywhere' ? '' : ' outside the US';
    return [
      {
        rule: 'withdrawn-type',
        severity: isSure ? 'refusal' : 'warning',
        address,
        message: `the plan would create a server of type ${targetOf(server)}, which can no longer be ordered${where}`,
        remedy: 'Choose a type that Hetzner still sells.',
        waivable: true,
      },
    ];
  });
}

function withdrawn(server: Server, { options }: Subject): Observation[] {
  if (options.serverTypes || !withdrawalOf(server.typeAfter ?? '')) return [];
  return [
    {
      rule: 'withdrawn-type',
      severity: 'warning',
      message: `${targetOf(server)} is no longer sold in the EU locations`,
      remedy: '"k3s-rescale plan" asks Hetzner whether this server can still have it.',
    },
  ];
}

function obstacles(server: Server, { types }: Subject): Observation[] {
  const { typeBefore = '', typeAfter = '' } = server;
  const target = findServerType(typeAfter, types);
  if (!target) return [];
  const current = findServerType(typeBefore, types);
  const shape = {
    name: isSensitive(server.change, 'name') ? undefined : server.name,
    architecture: current?.architecture ?? architectureOfFamily(typeBefore),
    // Old providers do not record the disk. Unless it was kept, it is the type's.
    diskGb: server.diskGb ?? (server.keepDiskBefore ? undefined : current?.diskGb),
  };
  return typeChangeObstacles(shape, { ...target, name: targetOf(server) }, types);
}

/** For a server whose type is too old to be listed. */
function architectureOfFamily(type: string): string | undefined {
  if (/^cax\d/.test(type)) return 'arm';
  return /^c[pc]?x\d/.test(type) ? 'x86' : undefined;
}

function undoing(server: Server): Observation[] {
  const { typeInState, typeBefore, typeAfter, change } = server;
  if (typeInState === typeBefore || typeAfter?.toLowerCase() !== typeInState) return [];
  const live = shown(change, 'before', 'server_type');
  return [
    {
      rule: 'undoes-resize',
      severity: 'refusal',
      message: `the server was resized to ${live} outside Terraform, and this plan would take it back to ${targetOf(server)}`,
      remedy: `Set its type to ${live} in the configuration. If you do want to go back, pass --accept undo-resize.`,
      risk: 'undo-resize',
    },
  ];
}

function downsize(server: Server, { types }: Subject): Observation[] {
  const [from, to] = [server.typeBefore, server.typeAfter].map((name) => findServerType(name ?? '', types));
  if (!from || !to || !isDownsize(from, to)) return [];
  return [
    {
      rule: 'downsize',
      severity: 'warning',
      message: `${targetOf(server)} has fewer cores or less memory than the server has now`,
      remedy: '"k3s-rescale apply" will need --accept downsize.',
    },
  ];
}

function diskKept({ keepDiskAfter, diskGb, change }: Server): Observation[] {
  if (!keepDiskAfter) return [];
  const size = diskGb === undefined || isSensitive(change, 'primary_disk_size') ? '' : ` and stays at ${diskGb} GB`;
  return [
    {
      rule: 'disk-kept',
      severity: 'note',
      message: `keep_disk is set, so the disk will not grow${size}; you can go back to the old type`,
    },
  ];
}

function targetOf({ change }: Server): string {
  return shown(change, 'after', 'server_type');
}
