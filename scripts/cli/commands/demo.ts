import type { Command } from 'commander';
import { withLab } from '../../demo/temporary-lab.js';
import { tellStory } from '../demo-story.js';
import { withInterrupts } from '../interrupts.js';
import { printProgress, printResult } from '../output/print.js';

const EXAMPLES = `
Example:
  k3s-rescale demo

It needs no account, no root and no Docker, and reaches no cloud. The first run installs OpenTofu, etcd and Kubernetes
into your cache directory.`;

export function define(command: Command): void {
  command.addHelpText('after', EXAMPLES).action(demo);
}

async function demo(): Promise<void> {
  await withInterrupts(async (signal) => {
    printProgress(
      'Starting a lab: a real Kubernetes control plane and OpenTofu, with stand-ins for Hetzner and the hosts.',
    );
    printResult(await withLab({}, { onProgress: printProgress, signal }, (lab) => tellStory(lab, signal)));
  });
}
