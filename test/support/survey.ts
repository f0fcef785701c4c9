// Builders for what a resize works from.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Marker } from '../../model/stored/marker.js';
import type { Survey, SurveyedNode } from '../../runbooks/procedures/resize/survey.js';
import { hetznerServer, hetznerType } from './hetzner-objects.js';
import { node } from './kube-objects.js';

export const MARKER_V1 = readFileSync(join(import.meta.dirname, '../fixtures/stored/marker-v1.json'), 'utf8');

/** From cax11 to cax21, with the shutdown asked for. */
export const marker = (fields: Partial<Marker> = {}): Marker => ({ ...JSON.parse(MARKER_V1), ...fields });

interface Facts extends Partial<Omit<SurveyedNode, 'server' | 'inState'>> {
  live?: string;
  inState?: string;
  server?: object;
}

/** A worker of cluster.yaml on which all agree, unless told otherwise. */
export function surveyed(name: string, { live = 'cax11', inState = live, server, ...rest }: Facts = {}): SurveyedNode {
  const address = `hcloud_server.${name}`;
  return {
    ...{ name, nodeName: name, address, role: 'worker', poolKey: `pool/${name}`, configured: live },
    ...{ planned: undefined, marker: undefined, lastResize: undefined },
    declared: { pool: 'pool', key: name },
    inState: { address, id: 1, name, serverType: inState },
    server: hetznerServer(1, name, live, server),
    node: node(name),
    ...rest,
  } as SurveyedNode;
}

export function survey(...nodes: SurveyedNode[]): Survey {
  const types = ['cax11', 'cax21', 'cax31'].map((type) => hetznerType(type));
  return { nodes, types, guests: { answered: new Map(), silent: new Map() } } as unknown as Survey;
}
