import { escapeTemplates } from '../util/text.js';
import { entriesOf, type Entry, type Setting, SETTING_NAMES, SETTINGS, type Values } from './values.js';

/** In the directory of k3s's drop-ins, and late in their order. */
export const DROP_IN_NAME = '90-k3s-rescale-kubelet.yaml';

/** One entry of k3s's `kubelet-arg`. */
export interface Argument {
  readonly text: string;
  readonly source: string;
}

export interface Flag extends Argument {
  readonly name: string;
  readonly value: string;
  /** `name+=` goes after the flag's earlier values, and `name-=` before them. Both keep k3s's own. */
  readonly position: string;
  readonly setting: Setting | undefined;
}

/** One argument for each setting that has a value. */
export function renderArguments(values: Values): string[] {
  return SETTING_NAMES.flatMap((setting) => {
    const { flag, separator = '' } = SETTINGS[setting];
    const pairs = entriesOf(values, setting).map(({ key, value }) => key + separator + value);
    return pairs.length === 0 ? [] : [`${flag}=${pairs.join(',')}`];
  });
}

/** Our k3s drop-in, or `undefined` where there is nothing to set. */
export function dropInText(values: Values): string | undefined {
  const heading = '# Written by k3s-rescale. Change the kubelet: section, then run "k3s-rescale kubelet apply".';
  return values.size === 0 ? undefined : `${heading}\n${asK3sYaml(renderArguments(values))}\n`;
}

/** Without the `+`, the node would lose every other argument, `cloud-provider=external` among them. */
export function asK3sYaml(args: readonly string[]): string {
  const lines = args.map((argument) => `\n  - ${JSON.stringify(argument)}`);
  return `kubelet-arg+:${lines.join('') || ' []'}`;
}

/** As kube-hetzner 2.x takes them. In 3.x the variable is `global_kubelet_args`. */
export function asHclList(args: readonly string[]): string {
  const lines = args.map((argument) => `  ${escapeTemplates(JSON.stringify(argument))},\n`);
  return `k3s_global_kubelet_args = [\n${lines.join('')}]`;
}

/** As k3s reads an entry: `--` is optional, it splits at the first `=`, and no value means `true`. */
export function parseFlag(argument: Argument): Flag {
  const [, name = '', position = '', value = 'true'] = /^(?:--)?([^=]*?)([+-]?)(?:=(.*))?$/s.exec(argument.text) ?? [];
  const setting = SETTING_NAMES.find((each) => SETTINGS[each].flag === name);
  return { ...argument, name, position, value, setting };
}

/** What a flag sets, and the pairs in it that have no separator. */
export function readFlag({ setting, value, source }: Flag): { entries: Entry[]; malformed: string[] } {
  if (setting === undefined) return { entries: [], malformed: [] };
  const { separator } = SETTINGS[setting];
  if (separator === undefined) return { entries: [{ setting, key: '', value, source }], malformed: [] };
  const pairs = value.split(',').filter((pair) => pair !== '');
  const entries = pairs
    .filter((pair) => pair.includes(separator))
    .map((pair) => {
      const at = pair.indexOf(separator);
      return { setting, key: pair.slice(0, at).trim(), value: pair.slice(at + 1).trim(), source };
    });
  return { entries, malformed: pairs.filter((pair) => !pair.includes(separator)) };
}

export function argumentsFrom(source: string, texts: readonly string[]): Argument[] {
  return texts.map((text) => ({ text, source }));
}

/** From 1.32, k3s treats the entry after one without `=` as its value, and does not pass it on to the kubelet. */
export function swallowedIn(args: readonly Argument[]): { by: Argument; lost: Argument }[] {
  const pairs: { by: Argument; lost: Argument }[] = [];
  for (const [index, lost] of args.entries()) {
    const by = args[index - 1];
    if (by && !by.text.includes('=') && pairs.at(-1)?.lost !== by) pairs.push({ by, lost });
  }
  return pairs;
}
