import type { Addon } from './addon.js';
import { cloudNativePg } from './cloudnative-pg.js';
import { longhorn } from './longhorn.js';

/** Every database and storage operator that we understand. Their concerns and problems are shown in this order. */
export const ADDONS: readonly Addon[] = [cloudNativePg, longhorn];
