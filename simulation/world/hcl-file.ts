// The simulation's main.tf, with a `count` for each pool. It is read with no help from the product's own evaluator.
import { POOL_TYPE, type Roster, slotsIn } from './cluster-file.js';

const BLOCK = /"hcloud_server" "(\w+)" \{\s+count += (\d+)\n.*\n\s+server_type = ([^]*?)\n\}/g;
const TYPE = /^(?:"(\w+)"|lookup\(\{([^]*)\}, count\.index, "(\w+)"\))$/;

export function hclOf(types: Roster['types']): string {
  const blocks = (['cp', 'worker'] as const).map((pool) => {
    const own = slotsIn(types, pool).map(({ name }) => types[name]);
    const usual = own.every((type) => type === own[0]) ? (own[0] ?? POOL_TYPE) : POOL_TYPE;
    const others = own.flatMap((type, index) => (type === usual ? [] : `"${index}" = "${String(type)}"`));
    return [
      `resource "hcloud_server" "${pool}" {`,
      `  count       = ${own.length}`,
      `  name        = "prod-${pool}-\${count.index}"`,
      `  server_type = ${others.length > 0 ? `lookup({ ${others.join(', ')} }, count.index, "${usual}")` : `"${usual}"`}`,
      '}\n',
    ].join('\n');
  });
  return blocks.join('\n');
}

export function typesInHcl(text: string): Roster['types'] {
  const servers = [...text.matchAll(BLOCK)].flatMap(([, pool = '', count, expression = '']) => {
    const [, literal, map = '', usual = literal] = TYPE.exec(expression) ?? [];
    if (usual === undefined) throw new Error(`The simulation cannot read the server type ${expression}.`);
    const own = new Map([...map.matchAll(/"(\d+)" += "(\w+)"/g)].map(([, key, type]) => [Number(key), type]));
    return Array.from({ length: Number(count) }, (_, key) => [`prod-${pool}-${key}`, own.get(key) ?? usual] as const);
  });
  return Object.fromEntries(servers);
}
