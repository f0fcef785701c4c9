import type { Places, SourceFile } from '../../model/hcl/places.js';
import { Failure } from '../../model/util/errors.js';
import type { Agent } from '../record.js';
import type { WorkingCopy } from '../world/checkout.js';
import type { Roster } from '../world/cluster-file.js';
import { hclOf, typesInHcl } from '../world/hcl-file.js';
import type { World } from '../world/world.js';
import type { Process } from './process.js';

/** The operator's Terraform files as they are now: main.tf, or none that the product could read. */
export function placesFor(world: World, process: Process, copy: WorkingCopy, directory: string): Places {
  const file: SourceFile = { name: 'main.tf', owner: 'root', text: world.setup.hclFile ? hclOf(copy.types) : '' };
  const pathOf = ({ name }: SourceFile): string => `${directory}/${name}`;
  const write = (expected: string, text: string): void => {
    if (hclOf(copy.types) !== hclOf(typesInHcl(expected)))
      throw new Failure(`${pathOf(file)} was changed after it was read, and is left as it is.`);
    const before = copy.types;
    copy.types = typesInHcl(text);
    noteEdits(world, world.stage.agent(process.id), before, copy.types);
  };
  return {
    configurationFiles: (where) => (world.setup.hclFile && where === '.' ? [file] : []),
    variableFiles: [],
    installed: () => undefined,
    dataFile: () => undefined,
    pathOf,
    encode: (rewrite) => ({ path: pathOf(rewrite.file), content: Buffer.from(rewrite.text) }),
    save([rewrite]) {
      const text = rewrite?.text ?? file.text;
      write(file.text, text);
      return () => write(text, file.text);
    },
  };
}

export function noteEdits({ stage }: World, agent: Agent, before: Roster['types'], after: Roster['types']): void {
  for (const name of Object.keys({ ...before, ...after })) {
    if (before[name] !== after[name]) stage.act(agent, 'edit', name, after[name] ?? 'removed');
  }
}
