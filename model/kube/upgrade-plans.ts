import { z } from 'zod';
import { customResource } from './custom-resource.js';
import { listOf, metadataSchema as metadata } from './metadata.js';

/** A Plan of the system-upgrade-controller. */
export const upgradePlanSchema = z.object({
  metadata,
  status: z.object({ applying: listOf(z.string()) }).prefault({}),
});

export type UpgradePlan = z.output<typeof upgradePlanSchema>;

export const UPGRADE_PLANS = customResource('upgrade.cattle.io/v1', 'plans', upgradePlanSchema);
