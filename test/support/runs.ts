import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseRunLog } from '../../model/run/log.js';
import { reportOf } from '../../model/run/report.js';
import type { RunPlan } from '../../runbooks/engine/events.js';
import { ROOT } from './command.js';

type Recorded = 'done' | 'failed' | 'refused';

/** Logs of version 1, recorded on the lab. Every later version must open them, so they are never recorded again. */
const logFile = (name: Recorded) => join(ROOT, `test/fixtures/runs/v1-${name}.jsonl`);
export const logText = (name: Recorded) => readFileSync(logFile(name), 'utf8');
export const reportFrom = (text: string) => reportOf(parseRunLog(text, 'run.jsonl'));

/** A log in which a node's name, a finding and the last message are all this text. */
export function logWith(text: string): string {
  const escaped = JSON.stringify(text).slice(1, -1);
  return logText('failed').replace(/lab-worker-nbg1-\d|(?<="(?:message|detail|by|commandLine)":")/g, () => escaped);
}

export function planOf(nodes: number): RunPlan {
  return {
    cluster: { context: 'prod', server: 'https://203.0.113.7:6443' },
    currency: 'EUR',
    monthlyChange: { net: 2.7 * nodes, gross: 3.2 * nodes },
    edit: undefined,
    concerns: [],
    nodes: Array.from({ length: nodes }, (_, index) => ({
      node: `prod-worker-nbg1-${index}`,
      serverId: index,
      role: 'worker',
      work: 'resize',
      reasons: [],
      before: { type: 'cax11', cores: 2, memoryGb: 4, diskGb: 40 },
      after: { type: 'cax21', cores: 4, memoryGb: 8, diskGb: 80 },
      keepDisk: false,
      monthlyChange: { net: 2.7, gross: 3.2 },
      stopsApi: false,
    })),
  };
}
