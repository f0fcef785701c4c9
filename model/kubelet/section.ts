import { z } from 'zod';
import { didYouMean } from '../util/suggest.js';
import { listed } from '../util/text.js';
import type { Explained } from '../yaml/issues.js';
import { exampleFor, mistakeIn, softWithoutGrace } from './mistakes.js';
import { entriesIn, type Setting, type Signal, SIGNALS, type Values, valuesOf } from './values.js';

/** All three, always: a key left out would keep whatever an earlier argument gave it, or be lost. */
interface Reservation {
  readonly cpu: string;
  readonly memory: string;
  readonly 'ephemeral-storage': string;
  readonly pid?: string;
}

type BySignal = Readonly<Partial<Record<Signal, string>>>;

/** The keys and maps of `KubeletConfiguration`. A setting that is left out stays as each node has it. */
export interface KubeletSettings {
  readonly kubeReserved?: Reservation;
  readonly systemReserved?: Reservation;
  readonly evictionHard?: BySignal;
  readonly evictionSoft?: BySignal;
  readonly evictionSoftGracePeriod?: BySignal;
  readonly evictionMinimumReclaim?: BySignal;
  /** In seconds. */
  readonly evictionMaxPodGracePeriod?: string;
  readonly evictionPressureTransitionPeriod?: string;
}

/** The `kubelet:` section. A pool's setting replaces the cluster's whole, and not key by key. */
export interface KubeletSection extends KubeletSettings {
  readonly pools?: Readonly<Record<string, KubeletSettings>>;
}

/** What the reference cluster gets once its nodes have 8 GB. */
export const REFERENCE_SETTINGS: KubeletSettings = {
  kubeReserved: { cpu: '100m', memory: '300Mi', 'ephemeral-storage': '2Gi' },
  systemReserved: { cpu: '200m', memory: '350Mi', 'ephemeral-storage': '4Gi' },
  evictionHard: { 'memory.available': '150Mi', 'nodefs.available': '10%' },
  evictionSoft: { 'nodefs.available': '15%' },
  evictionSoftGracePeriod: { 'nodefs.available': '2m' },
  evictionMinimumReclaim: { 'nodefs.available': '2Gi' },
};

const MOST_NAMED = 20;

const settingsSchema = z.strictObject({
  kubeReserved: reservation('kubeReserved').optional().describe('Reserved for k3s and containerd'),
  systemReserved: reservation('systemReserved').optional().describe('Reserved for the operating system'),
  evictionHard: bySignal('evictionHard').optional().describe('Below these, pods are evicted at once'),
  evictionSoft: bySignal('evictionSoft').optional().describe('Below these, pods are evicted after a grace period'),
  evictionSoftGracePeriod: bySignal('evictionSoftGracePeriod')
    .optional()
    .describe('The grace period of each soft threshold'),
  evictionMinimumReclaim: bySignal('evictionMinimumReclaim')
    .optional()
    .describe('How much an eviction frees beyond the threshold'),
  evictionMaxPodGracePeriod: value('evictionMaxPodGracePeriod', '')
    .optional()
    .describe('Seconds that a pod gets to stop in a soft eviction'),
  evictionPressureTransitionPeriod: value('evictionPressureTransitionPeriod', '')
    .optional()
    .describe('How long a pressure condition outlasts its cause'),
});

export const kubeletSectionSchema: z.ZodType<KubeletSection> = settingsSchema
  .extend({ pools: z.record(z.string(), settingsSchema).optional().describe("Settings in place of the cluster's") })
  .superRefine((section, context) => {
    for (const { path, message } of missingGracePeriods(section)) {
      context.addIssue({ code: 'custom', path: [...path], message });
    }
  })
  .describe('Reservations and eviction thresholds, which "kubelet apply" rolls out');

/** What a node of this pool is to have. */
export function wantedBy(section: KubeletSection, pool?: string): Values {
  const { pools = {}, ...shared } = section;
  const own = pool !== undefined && Object.hasOwn(pools, pool) ? pools[pool] : {};
  return valuesOf(entriesIn({ ...shared, ...own }, 'the kubelet: section'));
}

/** Overrides for pools that do not exist. */
export function unknownPools(section: KubeletSection | undefined, pools: readonly string[]): Explained[] {
  const known = new Set(pools);
  const allowed = listed(pools, MOST_NAMED) || 'none';
  return Object.keys(section?.pools ?? {})
    .filter((pool) => !known.has(pool))
    .map((pool, index) => ({
      path: ['kubelet', 'pools', pool],
      // Each suggestion looks at every pool.
      message: `is not a pool.${index < MOST_NAMED ? didYouMean(pool, pools) : ''} Allowed: ${allowed}.`,
    }));
}

/** The section as it would stand in a file, with each map on one line. */
export function sectionText({ pools = {}, ...shared }: KubeletSection): string {
  const linesOf = (settings: KubeletSettings, indent: string): string[] =>
    Object.entries(settings).map(([name, given]: [string, string | Record<string, string>]) => {
      if (typeof given === 'string') return `${indent}${name}: ${given}`;
      const pairs = Object.entries(given).map((pair) => pair.join(': '));
      return `${indent}${name}: { ${pairs.join(', ')} }`;
    });
  const own = Object.entries(pools).flatMap(([pool, settings]) => [
    `    ${/^[a-z][\w-]*$/i.test(pool) ? pool : JSON.stringify(pool)}:`,
    ...linesOf(settings, '      '),
  ]);
  return ['kubelet:', ...linesOf(shared, '  '), ...(own.length > 0 ? ['  pools:', ...own] : []), ''].join('\n');
}

function missingGracePeriods(section: KubeletSection): Explained[] {
  const needs = (key: string): string => `evictionSoftGracePeriod: { ${key}: 2m }`;
  return [undefined, ...Object.keys(section.pools ?? {})].flatMap((pool) =>
    softWithoutGrace(wantedBy(section, pool)).flatMap(({ key }): Explained[] => {
      const message = `has no grace period, so the kubelet would not start. Add ${needs(key)}.`;
      if (pool === undefined) return [{ path: ['evictionSoft', key], message }];
      const own = section.pools?.[pool];
      if (own?.evictionSoft) return [{ path: ['pools', pool, 'evictionSoft', key], message }];
      if (!own?.evictionSoftGracePeriod) return [];
      const path = ['pools', pool, 'evictionSoftGracePeriod'];
      return [{ path, message: `replaces the cluster's, and leaves out a soft threshold. Write ${needs(key)}.` }];
    }),
  );
}

function reservation(setting: Setting): z.ZodType<Reservation> {
  return z.strictObject({
    cpu: value(setting, 'cpu'),
    memory: value(setting, 'memory'),
    'ephemeral-storage': value(setting, 'ephemeral-storage'),
    pid: value(setting, 'pid').optional(),
  });
}

function bySignal(setting: Setting): z.ZodType<BySignal> {
  return z.strictObject(Object.fromEntries(SIGNALS.map((signal) => [signal, value(setting, signal).optional()])));
}

function value(setting: Setting, key: string): z.ZodType<string> {
  const example = exampleFor({ setting, key });
  const error = ({ input }: { input?: unknown }): string =>
    input === undefined
      ? `is missing. A reservation needs cpu, memory and ephemeral-storage; add ${key}: ${example}.`
      : `must be one value, such as ${example}.`;
  return z
    .union([z.string(), z.number()], { error })
    .transform(String)
    .superRefine((text, context) => {
      const mistake = mistakeIn({ setting, key, value: text });
      if (mistake) context.addIssue({ code: 'custom', message: mistake.message });
    });
}
