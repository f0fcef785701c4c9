import { Argument, type Command } from 'commander';
import { completionScript, type Shell, SHELLS } from '../output/completion.js';
import { printResult } from '../output/print.js';
import { buildProgram } from '../program.js';

const EXAMPLES = `
Examples:
  eval "$(k3s-rescale completion bash)"   in ~/.bashrc
  eval "$(k3s-rescale completion zsh)"    in ~/.zshrc, after compinit
  k3s-rescale completion fish > ~/.config/fish/completions/k3s-rescale.fish`;

export function define(command: Command): void {
  command
    .addArgument(new Argument('<shell>', 'your shell').choices(SHELLS))
    .addHelpText('after', EXAMPLES)
    .action(async (shell: Shell) => printResult(completionScript(shell, await buildProgram(() => true))));
}
