import { z } from 'zod';
import { CONTROL_KEYS, durationSchema, readPodSelector, readWith, timeLimitSchema } from './control-settings.js';
import { kubeletSectionSchema } from '../kubelet/section.js';
import { sshSettingsSchema } from './ssh-settings.js';

export const SETTINGS_FILE = 'rescale.yaml';

const timeout = (fallback: string, meaning: string): z.ZodPrefault<typeof durationSchema> =>
  durationSchema.prefault(fallback).describe(meaning);

const timeoutsSchema = z.strictObject({
  poll: timeout('2s', 'The shortest pause between two polls'),
  settle: timeout('5s', 'The pause between the health checks that must pass in a row'),
  stockPoll: timeLimitSchema
    .prefault('1m')
    .describe('The pause between two checks of the stock, while a run waits for it'),
  answer: timeout('1m', 'For Hetzner, Kubernetes or a node to answer at all'),
  plan: timeout('5m', "For Terraform's state lock to come free, and a plan to succeed"),
  maintenance: timeout('30m', 'For kured or the system-upgrade-controller to end their work'),
  snapshot: timeout('10m', 'For a snapshot to be saved and copied'),
  drain: timeout('10m', 'For a switchover, and for the drain'),
  detach: timeout('7m', "For the evicted pods' volumes to detach"),
  shutdown: timeout('5m', 'For the guest to power off'),
  resize: timeout('30m', 'For Hetzner to change the type and release the server'),
  boot: timeout('10m', 'For the guest, k3s and the Node to come back, or a new node to join'),
  staysUp: timeout('30s', 'How long k3s must run without a crash before new kubelet settings count as good'),
  health: timeout('15m', 'For the workloads to be as healthy as before'),
  check: timeLimitSchema.prefault('30s').describe('For one run of one of your checks'),
  hook: timeLimitSchema.prefault('5m').describe('For each hook'),
  unattended: timeout('5m', 'How long a control plane must stay off, with the API down, before we power it on'),
});

/** `rescale.yaml`: how the runbooks reach things. Durations come out as milliseconds. */
export const settingsSchema = z.strictObject({
  version: z.literal(1).default(1),
  terraform: z
    .strictObject({
      dir: z.string().optional().describe("Where Terraform runs. Default: the project, or its CDKTF stack's directory"),
      binary: z.string().optional().describe('Default: TERRAFORM_BINARY_NAME, else what the lock file suggests'),
      synth: z
        .string()
        .optional()
        .describe('A shell command that writes that directory. Default: the app of cdktf.json'),
      workspace: z.string().optional(),
      varFiles: z.array(z.string()).default([]),
      vars: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)).default({}),
    })
    .prefault({}),
  kubernetes: z.strictObject({ kubeconfig: z.string().optional(), context: z.string().optional() }).prefault({}),
  ssh: sshSettingsSchema.prefault({}),
  drain: z
    .strictObject({
      gracePeriod: durationSchema.optional().describe("For each evicted pod. Default: the pod's own"),
      podSelector: z
        .string()
        .transform(readWith(readPodSelector))
        .optional()
        .describe('Evict only pods with these labels; the rest go down with the node'),
      surgePods: z
        .boolean()
        .default(false)
        .describe('Give a one-replica Deployment a second pod before its first is evicted'),
    })
    .prefault({}),
  ...CONTROL_KEYS,
  timeouts: timeoutsSchema.prefault({}),
  prices: z
    .record(z.string(), z.record(z.string(), z.number().nonnegative()))
    .optional()
    .describe('By node or pool, and then by type: what one server really costs per month, net and without backups'),
  kubelet: kubeletSectionSchema.optional(),
});

export type Settings = z.infer<typeof settingsSchema>;
export type Timeouts = Settings['timeouts'];
