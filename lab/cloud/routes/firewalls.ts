import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { ApiError, parse } from '../errors.js';
import { labelSelector } from '../listing.js';
import type { Firewall, FirewallTarget, Project, Server } from '../project.js';
import { commonRoutes, namedBody, type Routes } from '../route.js';

/** Go clients send null for an empty list. */
const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const ranges = listOf(z.union([z.cidrv4(), z.cidrv6()]));
const rules = listOf(
  z.object({
    direction: z.enum(['in', 'out']),
    protocol: z.enum(['tcp', 'udp', 'icmp', 'esp', 'gre']),
    port: z.string().nullable().default(null),
    description: z.string().nullable().default(null),
    source_ips: ranges,
    destination_ips: ranges,
  }),
);
const targets = listOf<FirewallTarget>(
  z.discriminatedUnion('type', [
    z.object({ type: z.literal('server'), server: z.object({ id: z.number() }) }),
    z.object({ type: z.literal('label_selector'), label_selector: z.object({ selector: z.string() }) }),
  ]),
);

export function firewallRoutes(project: Project): Routes {
  const { firewalls } = project;
  const done = (command: string, id: number): object => ({
    actions: [project.actions.done(command, [{ id, type: 'firewall' }])],
  });
  const requireTargets = (wanted: FirewallTarget[]): FirewallTarget[] => {
    for (const target of wanted) {
      if (target.type === 'server') project.servers.require(target.server.id);
      else labelSelector(target.label_selector.selector);
    }
    return wanted;
  };
  return {
    ...commonRoutes(project, firewalls, {
      view,
      release: (firewall) => {
        if (firewall.targets.length > 0) throw new ApiError('resource_in_use', 'firewall is still in use');
      },
    }),
    'POST /firewalls': ({ body }) => {
      const wanted = parse(namedBody.extend({ rules, apply_to: targets }), body);
      const entity = project.newEntity(wanted.name, wanted.labels);
      const firewall = firewalls.add({ ...entity, rules: wanted.rules, targets: requireTargets(wanted.apply_to) });
      return { firewall: view(firewall), ...done('set_firewall_rules', firewall.id) };
    },
    'POST /firewalls/{id}/actions/set_rules': ({ id, body }) => {
      firewalls.require(id).rules = parse(z.object({ rules }), body).rules;
      return done('set_firewall_rules', id);
    },
    'POST /firewalls/{id}/actions/apply_to_resources': ({ id, body }) => {
      const firewall = firewalls.require(id);
      const added = requireTargets(parse(z.object({ apply_to: targets }), body).apply_to);
      if (added.some((target) => includes(firewall.targets, target))) {
        throw new ApiError('firewall_already_applied', 'firewall is already applied to the resource');
      }
      firewall.targets.push(...added);
      return done('apply_firewall', id);
    },
    'POST /firewalls/{id}/actions/remove_from_resources': ({ id, body }) => {
      const firewall = firewalls.require(id);
      const removed = parse(z.object({ remove_from: targets }), body).remove_from;
      firewall.targets = firewall.targets.filter((target) => !includes(removed, target));
      return done('remove_firewall', id);
    },
  };
}

export function firewallsOf(project: Project, server: Server): Firewall[] {
  const covers = (target: FirewallTarget): boolean =>
    target.type === 'server'
      ? target.server.id === server.id
      : labelSelector(target.label_selector.selector)(server.labels);
  return project.firewalls.list().filter((firewall) => firewall.targets.some(covers));
}

export function forgetServer(project: Project, id: number): void {
  for (const firewall of project.firewalls.values()) {
    firewall.targets = firewall.targets.filter((target) => target.type !== 'server' || target.server.id !== id);
  }
}

function includes(list: FirewallTarget[], target: FirewallTarget): boolean {
  return list.some((other) => isDeepStrictEqual(other, target));
}

function view({ targets: appliedTo, ...fields }: Firewall): object {
  return { ...fields, applied_to: appliedTo };
}
