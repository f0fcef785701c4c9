import type { Command } from 'commander';
import { counted } from '../../../model/util/text.js';
import type { DoctorCheck } from '../../../runbooks/queries/doctor/check.js';
import { examine } from '../../../runbooks/queries/doctor/doctor.js';
import { addClusterOptions, type ClusterOptions } from '../options.js';
import { paragraph } from '../output/wrap.js';
import { runQuery } from '../run-session.js';

const EXAMPLES = `
Examples:
  k3s-rescale doctor
  k3s-rescale doctor --dir infra --context prod --ssh-key ~/.ssh/hetzner

It changes nothing, and exits 1 if any check fails.`;

export function define(command: Command): void {
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(doctor);
}

async function doctor(options: ClusterOptions): Promise<void> {
  await runQuery({ ...options, tokenOptional: true }, async (session) => {
    const checks = await examine(session);
    const failures = checks.filter(({ result }) => result === 'failed').length;
    const verdict = failures === 0 ? 'No check failed.' : `${counted(failures, 'check')} failed.`;
    return {
      text: `${checks.map(describeCheck).join('\n')}\n\n${verdict}`,
      json: { ok: failures === 0, checks },
      exitCode: failures === 0 ? 0 : 1,
    };
  });
}

function describeCheck({ name, result, detail }: DoctorCheck): string {
  const label = `${(result === 'failed' ? 'FAILED' : result).padEnd(9)}${name.padEnd(13)}`;
  return paragraph(label + detail, ' '.repeat(result === 'failed' ? 9 : label.length));
}
