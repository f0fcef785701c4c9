import { type Command, Option } from 'commander';
import { findRun, listRuns, readRunLog, runFile } from '../../../clients/project/run-logs.js';
import { messageOf, UsageError } from '../../../model/util/errors.js';
import { parseRunLog } from '../../../model/run/log.js';
import { type Report, reportOf } from '../../../model/run/report.js';
import { printJson, printResult } from '../output/print.js';
import { reportAsHtml } from '../output/report/html.js';
import { reportAsMarkdown } from '../output/report/markdown.js';
import { verdictOf } from '../output/report/wording.js';
import { table } from '../output/table.js';

interface ReportOptions {
  readonly dir: string;
  readonly list?: boolean;
  readonly format: 'markdown' | 'html' | 'json';
}

const EXAMPLES = `
Examples:
  k3s-rescale report                              the latest run, as Markdown
  k3s-rescale report --format html > resize.html  one file, with a timeline
  k3s-rescale report --list                       list the runs of this project

Exits 0 if it printed a report, even if the run itself failed.`;

export function define(command: Command): void {
  command
    .argument('[run]', "any part of a run's id, or the path of a run log (default: the latest run)")
    .option('--list', 'list the recorded runs, oldest first')
    .option('--dir <directory>', 'the project directory', '.')
    .addOption(
      new Option('--format <format>', 'the output format').choices(['markdown', 'html', 'json']).default('markdown'),
    )
    .addHelpText('after', EXAMPLES)
    .action(report);
}

function report(run: string | undefined, options: ReportOptions): void {
  if (options.list) {
    list(run, options);
    return;
  }
  const found = readReport(findRun(options.dir, run));
  if (options.format === 'json') printJson(found);
  else printResult(options.format === 'html' ? reportAsHtml(found) : reportAsMarkdown(found));
}

function list(run: string | undefined, { dir, format }: ReportOptions): void {
  if (run !== undefined || format === 'html') throw new UsageError('--list takes no run, and has no HTML form.');
  const runs = listRuns(dir).map((id) => {
    try {
      const found = readReport(runFile(dir, id));
      return { id, outcome: found.outcome, headline: verdictOf(found).headline };
    } catch (error) {
      return { id, outcome: 'unreadable', headline: messageOf(error) };
    }
  });
  if (format === 'json') {
    printJson({ version: 1, runs });
    return;
  }
  const rows = runs.map(({ id, outcome, headline }) => [id, outcome, headline]);
  printResult(runs.length === 0 ? 'No run is recorded here.' : table([['run', 'outcome', 'summary'], ...rows]));
}

function readReport(file: string): Report {
  return reportOf(parseRunLog(readRunLog(file), file));
}
