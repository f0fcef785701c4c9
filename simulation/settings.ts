import { type Settings, settingsSchema } from '../model/settings/settings.js';
import type { Command } from './record.js';

/** Each limit just covers the slowest case without a fault, so that histories stay short. */
const TIMEOUTS = {
  poll: '8s',
  settle: '5s',
  answer: '30s',
  plan: '150s',
  maintenance: '3m',
  snapshot: '1m',
  drain: '1m',
  detach: '40s',
  shutdown: '1m',
  resize: '5m',
  boot: '90s',
  staysUp: '15s',
  health: '90s',
  unattended: '2m',
};

const HOOKS = {
  checks: [{ run: 'check' }],
  hooks: { beforeDrain: [{ run: 'before' }], afterUncordon: [{ run: 'after' }] },
};

const known = new Map<string, Settings>();

/** `kubelet` is for a project that has no cluster.yaml to keep that section in. */
export function settingsFor({ soakMs = 0, hooks, surgePods, window }: Command, kubelet: object | undefined): Settings {
  const written = { timeouts: TIMEOUTS, kubelet, window, drain: { surgePods }, ...(hooks && HOOKS) };
  const key = JSON.stringify(written);
  const settings = known.get(key) ?? settingsSchema.parse(written);
  known.set(key, settings);
  return { ...settings, soak: soakMs };
}
