import type { TerraformElement } from 'cdktf';

/**
 * Fixes the element's name in Terraform to its construct id, or to `logicalId`. CDKTF's own name is a hash of the
 * construct path, so moving a construct would destroy its resource.
 */
export function pinned<T extends TerraformElement>(element: T, logicalId = element.node.id): T {
  element.overrideLogicalId(logicalId);
  return element;
}
