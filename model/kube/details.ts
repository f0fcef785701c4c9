// The objects that matter only for foreseeing a drain.
import { z } from 'zod';
import { type KubeObject, listOf, metadataSchema as metadata } from './metadata.js';
import { labelSelectorSchema } from './selector.js';

export const namespaceSchema = z.object({ metadata });

export const csiNodeSchema = z.object({
  metadata,
  spec: z.object({
    drivers: listOf(z.object({ name: z.string(), allocatable: z.object({ count: z.number().nullish() }).nullish() })),
  }),
});

export const claimSchema = z.object({
  metadata,
  spec: z.object({ accessModes: listOf(z.string()), volumeName: z.string().optional() }),
});

const failureRuleSchema = z.object({
  action: z.string(),
  onExitCodes: z.object({ operator: z.string(), values: listOf(z.number()) }).nullish(),
  onPodConditions: listOf(z.object({ type: z.string(), status: z.string().default('True') })),
});

export const jobSchema = z.object({
  metadata,
  spec: z.object({
    backoffLimit: z.number().default(6),
    backoffLimitPerIndex: z.number().optional(),
    podFailurePolicy: z.object({ rules: listOf(failureRuleSchema) }).optional(),
  }),
  status: z.object({ failed: z.number().default(0) }).prefault({}),
});

export const autoscalerSchema = z.object({
  metadata,
  spec: z.object({ scaleTargetRef: z.object({ kind: z.string(), name: z.string() }) }),
});

export const webhookSchema = z.object({
  name: z.string(),
  failurePolicy: z.string().default('Fail'),
  clientConfig: z.object({ service: z.object({ namespace: z.string(), name: z.string() }).optional() }),
  namespaceSelector: labelSelectorSchema.nullish(),
  objectSelector: labelSelectorSchema.nullish(),
  matchConditions: listOf(z.object({ name: z.string() })),
  rules: listOf(
    z.object({
      apiGroups: listOf(z.string()),
      operations: listOf(z.string()),
      resources: listOf(z.string()),
      scope: z.string().optional(),
    }),
  ),
});

/** A validating or a mutating webhook configuration. */
export const webhooksSchema = z.object({ metadata, webhooks: listOf(webhookSchema) });

type CsiNode = z.output<typeof csiNodeSchema>;
export type Claim = z.output<typeof claimSchema>;
export type BatchJob = z.output<typeof jobSchema>;
type Autoscaler = z.output<typeof autoscalerSchema>;
export type Webhook = z.output<typeof webhookSchema>;
type WebhookConfiguration = z.output<typeof webhooksSchema>;

/** A kind is undefined if these credentials may not list it. */
export interface Details {
  readonly namespaces: readonly KubeObject[] | undefined;
  readonly csiNodes: readonly CsiNode[] | undefined;
  readonly claims: readonly Claim[] | undefined;
  readonly jobs: readonly BatchJob[] | undefined;
  readonly autoscalers: readonly Autoscaler[] | undefined;
  readonly validatingWebhooks: readonly WebhookConfiguration[] | undefined;
  readonly mutatingWebhooks: readonly WebhookConfiguration[] | undefined;
}
