import { createRequire } from 'node:module';

export function ownVersion(): string {
  return (createRequire(import.meta.url)('k3s-rescale/package.json') as { version: string }).version;
}
