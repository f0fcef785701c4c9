import { z } from 'zod';
import { customResource } from './custom-resource.js';
import { listOf, metadataSchema as metadata } from './metadata.js';

/** A Plan of the system-upgrade-controller. */
const upgradePlanSchema = z.object({
  metadata,
  spec: z.object({ cordon: z.boolean().optional(), drain: z.object({}).nullish() }).prefault({}),
  status: z.object({ applying: listOf(z.string()) }).prefault({}),
});

export type UpgradePlan = z.output<typeof upgradePlanSchema>;

export const UPGRADE_PLANS = customResource('upgrade.cattle.io/v1', 'plans', upgradePlanSchema);

/** On each Job of the controller's, with the name of its Plan. */
export const PLAN_LABEL = 'upgrade.cattle.io/plan';

export const upgradeJobSchema = z.object({
  metadata,
  status: z.object({ conditions: listOf(z.object({ type: z.string(), status: z.string() })) }).prefault({}),
});

export type UpgradeJob = z.output<typeof upgradeJobSchema>;
