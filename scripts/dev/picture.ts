// npm run picture [-- TRANSCRIPT]: draws docs/demo.svg from the output of a run of the demo, or from a saved one.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { runProgram } from '../../clients/workstation/program.js';
import { Failure } from '../../model/util/errors.js';
import { type Markup, markup } from '../cli/output/report/markup.js';

const PICTURE = new URL('../../../docs/demo.svg', import.meta.url);
const COLUMNS = 120;
const [CELL_WIDTH, LINE_HEIGHT, MARGIN] = [7.8, 18, 16];

/** The three commands of the story, and the lines that give each one's result. None of these has a path in it. */
const SHOWN = [
  /^\$ k3s-rescale (recommend|rehearse|apply)/,
  /^Pool worker|^ +Too small: |, in place\): /,
  /^Workloads that had no Ready pod|^ {2}(Deployment|StatefulSet) \S+$|^The rehearsal /,
  / is done: |^Done: \d+ nodes resized/,
];

const [saved] = process.argv.slice(2);
writeFileSync(PICTURE, draw(excerpt(saved === undefined ? await runDemo() : readFileSync(saved, 'utf8'))).text);

async function runDemo(): Promise<string> {
  const command = fileURLToPath(new URL('../cli/main.js', import.meta.url));
  const { code, stdout, stderr } = await runProgram(process.execPath, [command, 'demo']);
  if (code !== 0) throw new Failure(`The demo failed:\n${stderr}`);
  return stderr + stdout;
}

/** Lines and clock times are left out, and long lines are cut; nothing is reworded. */
function excerpt(transcript: string): string[] {
  const lines = transcript.trimEnd().split('\n');
  const kubelet = lines.findIndex((line) => line.startsWith('$ k3s-rescale kubelet'));
  const ending = lines.findIndex((line) => line.startsWith('# Before and after'));
  if (kubelet === -1 || ending === -1) throw new Failure('This is not the output of a whole demo.');
  const resize = lines
    .slice(0, kubelet)
    .map((line) => line.replace(/^[\d:]{8} /, ''))
    .filter((line) => SHOWN.some((pattern) => pattern.test(line)))
    .flatMap((line, index) => (index > 0 && line.startsWith('$') ? ['', line] : line));
  const commands = lines.slice(kubelet, ending).filter((line) => /^(\$|Passed) /.test(line));
  return [...resize, '', ...commands, '', ...lines.slice(ending)].map((line) =>
    line.length > COLUMNS ? `${line.slice(0, COLUMNS - 1)}…` : line,
  );
}

function draw(lines: readonly string[]): Markup {
  const width = Math.ceil(COLUMNS * CELL_WIDTH + 2 * MARGIN);
  const height = lines.length * LINE_HEIGHT + 2 * MARGIN;
  const rows = lines.map(
    (line, row) =>
      markup`<text x="${MARGIN}" y="${MARGIN + (row + 0.75) * LINE_HEIGHT}" fill="${colourOf(line)}" xml:space="preserve">${line}</text>\n`,
  );
  return markup`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="13">
<title>An excerpt from the output of k3s-rescale demo</title>
<rect width="100%" height="100%" rx="8" fill="#14181f"/>
${rows}</svg>
`;
}

function colourOf(line: string): string {
  if (line.startsWith('$')) return '#79c0ff';
  if (line.startsWith('#')) return '#8b949e';
  return / is done: |^Passed |^The rehearsal passed/.test(line) ? '#7ee787' : '#e6edf3';
}
