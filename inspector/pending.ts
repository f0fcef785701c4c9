import { changedAttributes } from './attributes.js';
import { isServer, withoutInstanceKeys, type Action, type Change, type Plan } from './plan.js';

export interface PendingChange {
  readonly address: string;
  readonly type: string;
  readonly action: Action | 'import';
}

const KUBE_HETZNER_FILES = ['kubeconfig', 'kustomization_backup'];

/** Everything that apply would do to a resource, resizes included, except moves, reads and regenerated local files. */
export function pendingChanges(plan: Plan): PendingChange[] {
  const contradicts = (change: Change): boolean => isServer(change) && changedAttributes(change).length > 0;
  const files = new Set(regeneratedFiles(plan));
  return plan.changes
    .filter((change) => (hasEffect(change) || contradicts(change)) && !files.has(change))
    .map(({ address, type, action, importing }) => ({
      address,
      type,
      action: action === 'no-op' ? (importing ? 'import' : 'update') : action,
    }));
}

/** For example `update hcloud_server.web`. */
export function describeChange({ action, address }: PendingChange): string {
  return `${action} ${address}`;
}

export function hasEffect({ action, importing, deposed }: Change): boolean {
  return (action !== 'no-op' && action !== 'read') || importing || deposed;
}

/** Files that a module writes beside itself. A fresh checkout lacks them, so every plan in CI writes them again. */
export function regeneratedFiles(plan: Plan): Change[] {
  const files = plan.changes.filter(
    ({ managed, type, importing, deposed }) =>
      managed && /^local_(sensitive_)?file$/.test(type) && !importing && !deposed,
  );
  if (files.length === 0) return [];
  const missing = new Set(plan.drift.filter(({ action }) => action === 'delete').map(({ address }) => address));
  const provisioned = new Set(plan.declarations.filter((block) => block.provisioned).map(({ address }) => address));
  const isRegenerated = ({ address, module, name, action }: Change): boolean =>
    (action === 'create' && missing.has(address)) ||
    ((action === 'create' || action === 'replace') && module !== '' && KUBE_HETZNER_FILES.includes(name));
  return files.filter((file) => isRegenerated(file) && !provisioned.has(withoutInstanceKeys(file.address)));
}
