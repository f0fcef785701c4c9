// The custom resources of the add-ons that bear on a drain.
import { z } from 'zod';
import { listOf, metadataSchema as metadata } from './metadata.js';

export const CUSTOM_RESOURCES = {
  databases: 'clusters.postgresql.cnpg.io',
  longhornVolumes: 'volumes.longhorn.io',
  longhornReplicas: 'replicas.longhorn.io',
  longhornSettings: 'settings.longhorn.io',
  upgradePlans: 'plans.upgrade.cattle.io',
} as const;

/** The API path that lists one of them. */
export function customPath(resource: string): string {
  const [plural, ...group] = resource.split('.');
  return `/apis/${group.join('.')}/${group[0] === 'longhorn' ? 'v1beta2' : 'v1'}/${String(plural)}`;
}

const text = z.string().default('');

/** A CloudNativePG Cluster. */
export const databaseSchema = z.object({
  metadata,
  spec: z.object({ instances: z.number().default(1) }),
  status: z
    .object({ phase: text, readyInstances: z.number().default(0), currentPrimary: text, targetPrimary: text })
    .prefault({}),
});

export const longhornVolumeSchema = z.object({
  metadata,
  status: z
    .object({
      state: text,
      robustness: text,
      currentNodeID: text,
      kubernetesStatus: z.object({ namespace: text, pvcName: text }).prefault({}),
    })
    .prefault({}),
});

export const longhornReplicaSchema = z.object({
  metadata,
  spec: z.object({ volumeName: text, nodeID: text, healthyAt: text, failedAt: text }),
});

export const longhornSettingSchema = z.object({ metadata, value: text });

/** A Plan of the system-upgrade-controller. */
export const upgradePlanSchema = z.object({
  metadata,
  status: z.object({ applying: listOf(z.string()) }).prefault({}),
});

export type Database = z.output<typeof databaseSchema>;
export type LonghornVolume = z.output<typeof longhornVolumeSchema>;
export type LonghornReplica = z.output<typeof longhornReplicaSchema>;
export type LonghornSetting = z.output<typeof longhornSettingSchema>;
export type UpgradePlan = z.output<typeof upgradePlanSchema>;
