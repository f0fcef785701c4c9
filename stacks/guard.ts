import { DataHcloudServers } from '#hcloud/data-hcloud-servers';
import { type Precondition, TerraformLocal, TerraformVariable } from 'cdktf';
import { Construct } from 'constructs';
import type { ClusterNode } from '../model/cluster/nodes.js';
import { pinned } from './pin.js';

const BYPASS = 'allow_unsafe_resize';

/**
 * Stops a plain apply from cutting a server's power: a type may change only while that server is off. It decides
 * at apply time, so a pull request's plan passes with the server running.
 */
export class ResizeGuard extends Construct {
  constructor(scope: Construct, id: string, { nodes }: { readonly nodes: readonly ClusterNode[] }) {
    super(scope, id);
    const description = 'Lets an apply resize running servers, all at once, by cutting their power.';
    pinned(new TerraformVariable(this, BYPASS, { type: 'bool', default: false, description }));

    // No label selector: a server that had lost the label would go unguarded.
    pinned(new DataHcloudServers(this, 'at_plan'));
    this.local('wanted_types', Object.fromEntries(nodes.map(({ name, serverType }) => [name, serverType])));
    this.local(
      'resizing',
      '${[for s in data.hcloud_servers.at_plan.servers : s.name if lookup(local.wanted_types, s.name, s.server_type) != s.server_type]}',
    );

    // This selector is empty, but Terraform does not know that until apply, so it reads the servers only then.
    const atApply = pinned(new DataHcloudServers(this, 'at_apply', { withSelector: '${substr(timestamp(), 0, 0)}' }));
    atApply.addOverride('count', '${length(local.resizing) > 0 ? 1 : 0}');
    this.local(
      'stopped',
      '${tolist([for s in flatten(data.hcloud_servers.at_apply[*].servers) : s.name if s.status == "off" && contains(local.resizing, s.name)])}',
    );
  }

  preconditionFor({ name }: ClusterNode): Precondition {
    return {
      condition: `\${var.${BYPASS} || !contains(local.resizing, "${name}") ? true : contains(local.stopped, "${name}")}`,
      errorMessage:
        `Refusing to resize ${name}: it must be drained and off. It was not touched. ` +
        `Run "k3s-rescale apply", or "k3s-rescale prepare ${name}" before this deploy. ` +
        `To cut the power anyway, set TF_VAR_${BYPASS}=true.`,
    };
  }

  private local(name: string, expression: unknown): void {
    pinned(new TerraformLocal(this, name, expression));
  }
}
