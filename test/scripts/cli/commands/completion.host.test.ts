import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, run, scratchDirectory } from '../../../support/command.js';
import { requireHost } from '../../../support/host.js';

/** Each loads the script "$1" and prints what it offers for the line "$2". */
const DRIVERS = {
  bash: `. "$1"; read -ra COMP_WORDS <<< "$2"; [[ $2 == *' ' ]] && COMP_WORDS+=('')
    COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _k3s_rescale; printf '%s\\n' "\${COMPREPLY[@]}"`,
  // zsh's completion system needs a terminal, so its three functions are stood in for.
  zsh: `compdef() { :; }; _files() { :; }; _describe() { print -l -- \${(M)\${\${(P)2}%%:*}:#$words[CURRENT]*}; }
    . "$1"; words=("\${(@s: :)2}"); CURRENT=$#words; _k3s_rescale`,
  fish: `source $argv[2]; complete -C $argv[3] | cut -f1`,
};

const OFFERS = {
  ap: ['apply'],
  'lab l': ['ledger'],
  'kubelet apply --so': ['--soak'],
  'apply w-0 --yes --after': ['--after-uncordon'],
  'apply --accept hard': ['hard-poweroff'],
  'report --format ': ['html', 'json', 'markdown'],
  'completion f': ['fish'],
};

test.for(['bash', 'zsh', 'fish'] as const)('%s completes commands, flags and values', async (shell, context) => {
  requireHost(context, [shell]);
  const cwd = scratchDirectory();
  const script = join(cwd, '.script');
  writeFileSync(script, (await cli(['completion', shell])).stdout);
  for (const [line, expected] of Object.entries(OFFERS)) {
    const args = ['-c', DRIVERS[shell], shell, script, `k3s-rescale ${line}`];
    const { stdout, stderr } = await run(shell, args, { cwd, env: { HOME: scratchDirectory() } });
    expect({ line, stderr, offered: stdout.trim().split('\n').sort() }).toEqual({
      line,
      stderr: '',
      offered: expected,
    });
  }
});
