import type { Command, Option } from 'commander';
import { shellQuote } from '../../../clients/workstation/program.js';

export const SHELLS = ['bash', 'zsh', 'fish'] as const;
export type Shell = (typeof SHELLS)[number];

/** A command's path in the command tree: `/`, `/apply/`, `/lab/up/`. */
interface Place {
  readonly path: string;
  readonly words: readonly { readonly word: string; readonly meaning: string }[];
  readonly options: readonly Option[];
}

/** Generates the script from the command definitions, so that it is never out of date. It falls back to file names. */
export function completionScript(shell: Shell, program: Command): string {
  return { bash, zsh, fish }[shell](program.name(), placesOf(program, '/'));
}

function placesOf(command: Command, path: string): Place[] {
  const help = command.createHelp();
  const subcommands = help.visibleCommands(command).map((each) => ({ word: each.name(), meaning: each.description() }));
  const choices = (command.registeredArguments[0]?.argChoices ?? []).map((word) => ({ word, meaning: '' }));
  return [
    { path, words: [...subcommands, ...choices], options: help.visibleOptions(command) },
    ...command.commands.flatMap((each) => placesOf(each, `${path}${each.name()}/`)),
  ];
}

function bash(name: string, places: readonly Place[]): string {
  const offer = (words: readonly string[]): string => `offered=${shellQuote(words.join(' '))}`;
  return `_k3s_rescale() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} place=/ word offered=
  # Bash splits --format=json into three words.
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=\${COMP_WORDS[COMP_CWORD-2]}; fi
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case $place$word/ in ${paths(places).join('|')}) place=$place$word/ ;; esac
  done
  case "$place $previous $current" in
${cases(
  places,
  offer,
  ({ words }) => offer(words.map(({ word }) => word)),
  ({ options }) => offer(options.flatMap(({ long }) => long ?? [])),
)}
  esac
  COMPREPLY=($(compgen -W "$offered" -- "$current"))
}
complete -o default -F _k3s_rescale ${name}`;
}

function zsh(name: string, places: readonly Place[]): string {
  const offer = (words: readonly string[]): string => `offered=(${words.map(shellQuote).join(' ')})`;
  const described = (word: string, meaning: string): string => (meaning === '' ? word : `${word}:${meaning}`);
  const words = (place: Place): string => offer(place.words.map(({ word, meaning }) => described(word, meaning)));
  const flags = ({ options }: Place): string =>
    offer(options.flatMap(({ long, description }) => (long === undefined ? [] : described(long, description))));
  return `#compdef ${name}
_k3s_rescale() {
  local place=/ word
  local -a offered
  for word in "\${(@)words[2,CURRENT-1]}"; do
    case $place$word/ in ${paths(places).join('|')}) place=$place$word/ ;; esac
  done
  case "$place \${words[CURRENT-1]} \${words[CURRENT]}" in
${cases(places, offer, words, flags)}
  esac
  if (( \${#offered} )); then _describe ${name} offered; else _files; fi
}
compdef _k3s_rescale ${name}`;
}

/** The `case` branches that bash and zsh share. They match the command path, the previous word and the current word. */
function cases(
  places: readonly Place[],
  values: (choices: readonly string[]) => string,
  words: (place: Place) => string,
  flags: (place: Place) => string,
): string {
  const arms = places.flatMap((place) => [
    ...place.options
      .filter(({ required }) => required)
      .map(({ long, argChoices = [] }) => `'${place.path} ${String(long)} '*) ${values(argChoices)}`),
    `'${place.path} '*' -'*) ${flags(place)}`,
    `'${place.path} '*) ${words(place)}`,
  ]);
  return arms.map((arm) => `    ${arm} ;;`).join('\n');
}

function fish(name: string, places: readonly Place[]): string {
  const quote = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;
  const lines = places.flatMap(({ path, words, options }) => {
    const complete = `complete -c ${name} -n '__k3s_rescale_at ${path}'`;
    return [
      ...words.map(({ word, meaning }) => `${complete} -f -a ${word} -d ${quote(meaning)}`),
      ...options.map(({ long = '', required, argChoices, description }) => {
        const value = argChoices ? ` -x -a ${quote(argChoices.join(' '))}` : required ? ' -r' : '';
        return `${complete} -l ${long.slice(2)}${value} -d ${quote(description)}`;
      }),
    ];
  });
  return `function __k3s_rescale_at
  set -l place /
  for word in (commandline -opc)[2..-1]
    contains -- "$place$word/" ${paths(places).join(' ')}; and set place "$place$word/"
  end
  test "$place" = "$argv[1]"
end
${lines.join('\n')}`;
}

function paths(places: readonly Place[]): string[] {
  return places.slice(1).map(({ path }) => path);
}
