import type { Accepted, Client } from '../client.js';
import { updateNameAndLabels, type Labels, type Named, type Resource } from '../resource.js';

interface Rule {
  readonly port: string | null;
  readonly description: string | null;
}

interface TargetBlock {
  readonly server: number | null;
  readonly label_selector: string | null;
}

interface FirewallState extends Named {
  readonly rule: Rule[];
  readonly apply_to: TargetBlock[];
}

interface LiveFirewall {
  readonly id: number;
  readonly name: string;
  readonly labels: Labels;
  readonly rules: Rule[];
  readonly applied_to: { server?: { id: number }; label_selector?: { selector: string } }[];
}

export const firewall: Resource<FirewallState> = {
  replacedBy: [],
  keptWhenUnset: ['apply_to'],
  async create(client, { name, labels, rule, apply_to: targets }, exists) {
    const body = { name, labels, rules: rule.map(apiRule), apply_to: targets.map(apiTarget) };
    const reply = await client.send<Accepted & { firewall: LiveFirewall }>('POST', '/firewalls', body);
    exists(reply.firewall.id);
    await client.wait(reply);
  },
  async read(client, { id }) {
    const live = await client.get<LiveFirewall>('firewall', id);
    if (!live) return undefined;
    return {
      name: live.name,
      labels: live.labels,
      rule: live.rules.map((rule) => ({ ...rule, port: rule.port ?? '', description: rule.description ?? '' })),
      apply_to: live.applied_to.map((target) => ({
        server: target.server?.id ?? 0,
        label_selector: target.label_selector?.selector ?? '',
      })),
    };
  },
  async update(client, change) {
    const { prior, planned, changed } = change;
    const path = `/firewalls/${prior.id}`;
    await updateNameAndLabels(client, path, change);
    if (changed('rule')) await client.act(`${path}/actions/set_rules`, { rules: planned.rule.map(apiRule) });
    if (changed('apply_to')) {
      await removeFrom(client, prior.id, without(prior.apply_to, planned.apply_to));
      const added = without(planned.apply_to, prior.apply_to);
      if (added.length > 0) await client.act(`${path}/actions/apply_to_resources`, { apply_to: added });
    }
  },
  async delete(client, { id }) {
    const live = await client.get<LiveFirewall>('firewall', id);
    if (!live) return;
    await removeFrom(client, id, live.applied_to);
    await client.send('DELETE', `/firewalls/${id}`);
  },
};

async function removeFrom(client: Client, id: string, targets: object[]): Promise<void> {
  if (targets.length > 0) await client.act(`/firewalls/${id}/actions/remove_from_resources`, { remove_from: targets });
}

function without(blocks: TargetBlock[], others: TargetBlock[]): object[] {
  const known = others.map((block) => JSON.stringify(apiTarget(block)));
  return blocks.map(apiTarget).filter((target) => !known.includes(JSON.stringify(target)));
}

function apiRule(rule: Rule): Rule {
  return {
    ...rule,
    port: rule.port === '' ? null : rule.port,
    description: rule.description === '' ? null : rule.description,
  };
}

function apiTarget({ server: id, label_selector: selector }: TargetBlock): object {
  return selector ? { type: 'label_selector', label_selector: { selector } } : { type: 'server', server: { id } };
}
