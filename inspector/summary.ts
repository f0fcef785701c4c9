import { findServerType, type ServerType } from '../model/hetzner/server-types.js';
import { isSensitive, shown } from './attributes.js';
import type { Server } from './servers.js';
import type { ResizeSummary, TypeSummary } from './verdict.js';

export function summarise(server: Server, types: readonly ServerType[]): ResizeSummary {
  const { address, change, keepDiskAfter: keepDisk } = server;
  const diskGb = isSensitive(change, 'primary_disk_size') ? undefined : server.diskGb;
  const before = typeSummary(shown(change, 'before', 'server_type'), types);
  const after = typeSummary(shown(change, 'after', 'server_type'), types);
  return {
    address,
    node: shown(change, 'before', 'name'),
    before: { ...before, diskGb },
    after: keepDisk ? { ...after, diskGb } : after,
    keepDisk,
  };
}

function typeSummary(type: string, types: readonly ServerType[]): TypeSummary {
  const { cores, memoryGb, diskGb, listPrice } = findServerType(type, types) ?? {};
  return { type, cores, memoryGb, diskGb, listPrice };
}
