// Follows an address through the module calls, to the values of the block at its end.
import { posix } from 'node:path';
import { literal } from './edit.js';
import { asType, evaluate, evaluateEntry, type Scope, withNames } from './evaluate.js';
import { embedded, parseData } from './parse-data.js';
import type { SourceFile } from './places.js';
import { dialectOf, type Sources } from './sources.js';
import { type Block, type Entry, entryIn, keyOf, referenceOf, type Step, stepsOf } from './syntax.js';
import {
  elementsOf,
  FAILURE,
  type Lazy,
  lazy,
  list,
  member,
  object,
  plain,
  scalar,
  unknown,
  type Value,
  withGaps,
} from './values.js';

interface Written {
  readonly file: SourceFile;
  readonly block: Block;
}

/** A block, followed by those that override it. */
type Definition = readonly Written[];

interface Module {
  /** The calls that lead to it. */
  readonly steps: readonly Step[];
  readonly directory: string;
  readonly definitions: ReadonlyMap<string, Definition>;
  readonly scopeOf: (file: SourceFile) => Scope;
}

/** One instance of a module call or a resource. */
export interface Instance {
  readonly definition: Definition;
  /** Undefined if the block does not set it. */
  readonly argument: (name: string) => Value | undefined;
  /** That argument of each of its blocks with this header. */
  readonly nested: (header: string, name: string) => Value[];
  /** For a call, the module that it calls. */
  readonly module: () => Module | undefined;
}

type Input = (name: string, fallback: string | undefined) => { readonly value?: Value; readonly gaps?: Value['gaps'] };

/** One version of the files, evaluated lazily. */
export class Modules {
  private readonly root: Module;
  private readonly instances = new Map<string, Instance | undefined>();
  private readonly definitions = new Map<string, Module['definitions']>();

  /** `variables` are the root module's, as a plan has them. */
  constructor(
    readonly sources: Sources,
    private readonly variables: ReadonlyMap<string, unknown>,
    private readonly visit?: Scope['visit'],
  ) {
    this.root = this.module([], '.', (name, fallback) => ({ value: this.rootInput(name, fallback !== undefined) }));
  }

  at(steps: readonly Step[]): Instance | undefined {
    const id = JSON.stringify(steps);
    if (!this.instances.has(id)) {
      const parent = steps.length > 1 ? this.at(steps.slice(0, -1))?.module() : this.root;
      const step = steps.at(-1);
      this.instances.set(id, parent && step && this.instance(parent, step));
    }
    return this.instances.get(id);
  }

  /** The headers of the blocks in the module that these calls lead to. */
  headersIn(steps: readonly Step[]): string[] {
    return [...((steps.length > 0 ? this.at(steps)?.module() : this.root)?.definitions.keys() ?? [])];
  }

  /** An argument that the resource leaves out has the value `fallback`. */
  argumentOf(address: string, name: string, fallback: boolean): Value {
    const resource = this.at(stepsOf(address));
    if (!resource) return unknown();
    return resource.argument(name) ?? withGaps(scalar(fallback), gapIn(resource.definition, name, literal(fallback)));
  }

  /** The file and offset of an `ignore_changes` that covers this argument. */
  ignoring(address: string, name: string): { readonly file: SourceFile; readonly start: number } | undefined {
    const lifecycles = this.at(stepsOf(address))?.definition.flatMap(({ file, block }) =>
      block.blocks.filter(({ header }) => header === 'lifecycle').map((lifecycle) => ({ file, block: lifecycle })),
    );
    const found = find(lifecycles ?? [], 'ignore_changes');
    if (!found) return undefined;
    const { value, start } = found.entry;
    const names = (value.kind === 'tuple' ? value.items : [value]).map((item) =>
      item.kind === 'literal' ? item.value : referenceOf(item),
    );
    return names.includes(name) || names.includes('all') ? { file: found.file, start } : undefined;
  }

  private instance(parent: Module, { header, key }: Step): Instance | undefined {
    const definition = parent.definitions.get(header);
    if (!definition) return undefined;
    const read = (name: string, extend = (scope: Scope): Scope => scope): Value | undefined => {
      const found = find(definition, name);
      return found && evaluateEntry(found.entry, found.block, extend(parent.scopeOf(found.file)));
    };
    const element = lazy(() => {
      const all = read('for_each') ?? FAILURE;
      return elementsOf(all)?.find(([name]) => plain(name) === key)?.[1]() ?? unknown(() => all);
    });
    const own = (scope: Scope): Scope => {
      if (key === undefined) return scope;
      const [name, part] = typeof key === 'number' ? ['count', 'index'] : ['each', 'key'];
      const members = Object.entries({ [part]: () => scalar(key), value: element });
      const instance = { reference: `${name}.${part}`, key: String(key) };
      return { ...withNames(scope, { [name]: () => object(members) }), instance };
    };
    const argument = (name: string): Value | undefined => read(name, own);
    const nested: Instance['nested'] = (inner, name) =>
      definition.flatMap(({ file, block: { blocks } }) =>
        blocks.flatMap((block) => {
          const entry = block.header === inner ? entryIn(block, name) : undefined;
          return entry ? evaluateEntry(entry, block, own(parent.scopeOf(file))) : [];
        }),
      );
    const call = (): Module | undefined => {
      const steps = [...parent.steps, { header, key }];
      const source = String(plain(read('source')));
      const directory = /^\.\.?[/\\]/.test(source)
        ? posix.join(parent.directory, source.replaceAll('\\', '/'))
        : this.sources.places.installed(steps.map((step) => labelOf(step.header)).join('.'));
      if (directory === undefined) return undefined;
      return this.module(steps, directory, (name, fallback) => {
        const value = argument(name);
        return value || fallback === undefined ? { value } : { gaps: gapIn(definition, name, fallback) };
      });
    };
    let called: Module | undefined;
    return { definition, argument, nested, module: () => (called ??= call()) };
  }

  private module(steps: readonly Step[], directory: string, input: Input): Module {
    const definitions = this.definitionsIn(directory);
    const names = new Map<string, Lazy>();
    const scopeOf = (file: SourceFile): Scope => ({
      file,
      names,
      visit: this.visit,
      decode: (path) => this.decode(path),
    });
    const variables = [...definitions]
      .filter(([header]) => header.startsWith('variable '))
      .map(([header, definition]) => {
        const name = header.slice('variable '.length);
        return [name, lazy(() => this.variable(definition, (fallback) => input(name, fallback)))] as const;
      });
    const locals = localsIn(definitions.get('locals') ?? [], scopeOf);
    const paths = Object.entries({ module: () => scalar(directory), root: () => scalar('.'), cwd: () => scalar('.') });
    const calls = [...definitions.keys()]
      .filter((header) => header.startsWith('module '))
      .map((header) => [labelOf(header), lazy(() => this.callResult(steps, header))] as const);
    for (const [name, members] of Object.entries({ var: variables, local: locals, path: paths, module: calls })) {
      names.set(
        name,
        lazy(() => object(members)),
      );
    }
    return { steps, directory, definitions, scopeOf };
  }

  /** What `module.NAME` stands for: its outputs, or those of each of its instances. */
  private callResult(steps: readonly Step[], header: string): Value {
    const outputsAt = (key: Step['key']): Lazy => lazy(() => outputsOf(this.at([...steps, { header, key }])?.module()));
    const call = this.at([...steps, { header, key: undefined }]);
    const [count, each] = [call?.argument('count'), call?.argument('for_each')];
    if (count) {
      const length = Number(plain(count));
      return Number.isInteger(length) ? list(Array.from({ length }, (_, index) => outputsAt(index))) : unknown();
    }
    if (!each) return outputsAt(undefined)();
    const keys = elementsOf(each)?.map(([key]) => String(plain(key)));
    return keys ? object(keys.map((key) => [key, outputsAt(key)])) : unknown(() => each);
  }

  private variable(definition: Definition, input: (fallback: string | undefined) => ReturnType<Input>): Value {
    const [preset, type] = [find(definition, 'default'), find(definition, 'type')];
    const written = preset && this.sources.textOf(preset.file).slice(preset.entry.value.start, preset.entry.value.end);
    const { value, gaps = [] } = input(written);
    const chosen =
      value ?? (preset ? evaluateEntry(preset.entry, preset.block, this.constantsIn(preset.file)) : unknown());
    if (!type) return withGaps(chosen, gaps);
    const declared = type.entry.value;
    const parsed = declared.kind === 'literal' ? embedded(String(declared.value), this.sources.parseHcl) : declared;
    return withGaps(asType(chosen, parsed, this.constantsIn(type.file)), gaps);
  }

  private rootInput(name: string, hasDefault: boolean): Value | undefined {
    const { sources, variables } = this;
    const { variableFiles, inputs } = sources.places;
    const from = (files: readonly SourceFile[]): Value | undefined => {
      const found = find(
        files.map((file) => ({ file, block: sources.bodyOf(file) })),
        name,
      );
      return found && evaluateEntry(found.entry, found.block, this.constantsIn(found.file));
    };
    const given = (place: string): Value | undefined =>
      from([{ name: place, owner: 'given', text: `${name} = ${literal(variables.get(name) ?? null)}\n` }]);
    const written = from(variableFiles);
    if (written) return written;
    if (!inputs || !(name in inputs.values)) return hasDefault ? undefined : given(`whatever sets var.${name}`);
    const input = member(this.inputsIn(inputs.file), scalar(name));
    return input.kind === 'failure' || input.kind === 'unknown'
      ? given(`the input ${name}, which ${inputs.file.name} includes or computes`)
      : input;
  }

  private inputsIn(file: SourceFile): Value {
    const body = this.sources.bodyOf(file);
    const locals = body.blocks.filter(({ header }) => header === 'locals').map((block) => ({ file, block }));
    const scope: Scope = withNames(this.constantsIn(file), {
      local: lazy(() => object(localsIn(locals, () => scope))),
    });
    const entry = entryIn(body, 'inputs');
    return entry ? evaluate(entry.value, scope) : FAILURE;
  }

  private constantsIn(file: SourceFile): Scope {
    return { file, names: new Map(), visit: this.visit };
  }

  private decode(path: string): Value | undefined {
    const file = this.sources.places.dataFile(path);
    return file && dialectOf(file) !== 'hcl'
      ? evaluate(parseData(this.sources.textOf(file)), this.constantsIn(file))
      : undefined;
  }

  private definitionsIn(directory: string): Module['definitions'] {
    const known = this.definitions.get(directory);
    if (known) return known;
    const definitions = new Map<string, Written[]>();
    for (const file of this.sources.places.configurationFiles(directory)) {
      for (const block of this.sources.bodyOf(file).blocks) {
        definitions.set(block.header, [...(definitions.get(block.header) ?? []), { file, block }]);
      }
    }
    this.definitions.set(directory, definitions);
    return definitions;
  }
}

function localsIn(blocks: readonly Written[], scopeOf: Module['scopeOf']): (readonly [string, Lazy])[] {
  return blocks.flatMap(({ file, block }) =>
    block.entries.map((entry) => [keyOf(entry) ?? '', lazy(() => evaluateEntry(entry, block, scopeOf(file)))] as const),
  );
}

function labelOf(header: string): string {
  return header.slice(header.indexOf(' ') + 1);
}

function outputsOf(module: Module | undefined): Value {
  if (!module) return unknown();
  const outputs = [...module.definitions].flatMap(([header, definition]) => {
    const found = header.startsWith('output ') && find(definition, 'value');
    return found
      ? [[labelOf(header), lazy(() => evaluate(found.entry.value, module.scopeOf(found.file)))] as const]
      : [];
  });
  return object(outputs);
}

/** The last to set it wins. */
function find(definition: Definition, name: string): (Written & { readonly entry: Entry }) | undefined {
  return definition
    .flatMap((written) => {
      const entry = entryIn(written.block, name);
      return entry ? { ...written, entry } : [];
    })
    .at(-1);
}

function gapIn(definition: Definition, name: string, fallback: string): Value['gaps'] {
  return definition.slice(0, 1).map(({ file, block }) => ({ file, container: block, path: [name], fallback }));
}
