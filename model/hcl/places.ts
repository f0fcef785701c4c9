import { type HclEdit, literal } from './edit.js';

export interface SourceFile {
  readonly name: string;
  readonly text: string;
}

/** Where the root module and its variables' values are written. */
export interface Places {
  readonly configurationFiles: readonly SourceFile[];
  /** In Terraform's order: a later one wins. */
  readonly variableFiles: readonly SourceFile[];
  /** Names given with `--var`, and as `TF_VAR_NAME`. */
  readonly flags: readonly string[];
  readonly environment: readonly string[];
}

/** `main.tf:86, resource "hcloud_server" "worker"`, or the header alone where no file has it. */
export function placeOfBlock({ configurationFiles }: Places, header: string): string {
  const words = header.replaceAll('"', '').split(' ');
  const pattern = new RegExp(`^\\s*${words.map((word) => `"?${word}"?`).join('\\s+')}\\s*\\{`);
  const [place] = configurationFiles.flatMap((file) => lineIn(file, pattern) ?? []);
  return place ? `${place}, ${header}` : header;
}

export function placeOfVariable(places: Places, name: string): string {
  return sourceOf(places, name).place;
}

/** Sets a variable where its value now comes from: anywhere else, the edit might lose to that. */
export function variableEdit(places: Places, name: string, value: string): HclEdit {
  const { place, form } = sourceOf(places, name);
  const hcl = {
    flag: `--var ${name}=${value}`,
    environment: `export TF_VAR_${name}=${value}`,
    json: `"${name}": ${literal(value)}`,
    tfvars: `${name} = ${literal(value)}`,
    default: `default = ${literal(value)}`,
  }[form];
  return { where: `In ${place}`, hcl };
}

interface Source {
  readonly place: string;
  readonly form: 'flag' | 'environment' | 'json' | 'tfvars' | 'default';
}

function sourceOf(places: Places, name: string): Source {
  if (places.flags.includes(name))
    return { place: 'the command line, or terraform.vars of rescale.yaml', form: 'flag' };
  for (const file of places.variableFiles.toReversed()) {
    const isJson = file.name.endsWith('.json');
    const place = lineIn(file, new RegExp(isJson ? `"${name}"\\s*:` : `^\\s*${name}\\s*=`));
    if (place) return { place, form: isJson ? 'json' : 'tfvars' };
  }
  if (places.environment.includes(name)) return { place: 'the environment', form: 'environment' };
  return { place: placeOfBlock(places, `variable "${name}"`), form: 'default' };
}

/** The least indented match, since a key of the same name may sit inside another variable's value. */
function lineIn({ name, text }: SourceFile, pattern: RegExp): string | undefined {
  const lines = text.replace(/^\s*\/\*[^]*?\*\//gm, (comment) => comment.replace(/[^\n]/g, '')).split('\n');
  const indentOf = (line: string): number => line.search(/\S/);
  const outermost = lines.map(indentOf).reduce((least, each) => (each < 0 ? least : Math.min(least, each)), Infinity);
  const index = lines.findIndex(
    (line) => pattern.test(line) && (name.endsWith('.json') || indentOf(line) === outermost),
  );
  return index < 0 ? undefined : `${name}:${index + 1}`;
}
