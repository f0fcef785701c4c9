import { styleText } from 'node:util';
import { divertProgress } from '../print.js';
import { type Display, printEvent, type Verbosity } from '../progress.js';
import { widthOf } from '../wrap.js';
import { Board, FRAME_MS } from './board.js';

const ERASE_BELOW = '\r\x1b[J';
const [WRAP_OFF, WRAP_ON] = ['\x1b[?7l', '\x1b[?7h'];

export function canShowLive(): boolean {
  return process.stderr.isTTY && process.env.TERM !== 'dumb';
}

/**
 * A board that is redrawn below the lines that stay. The cursor rests on an empty line above the board and is never
 * hidden. So erasing needs no count of lines, which a resize would upset, and not even a kill leaves anything to restore.
 */
export function liveView(verbosity: Verbosity, soakMs: number): Display {
  const { stderr } = process;
  const board = new Board(soakMs);
  const hasColour = !process.env.NO_COLOR;
  let isHidden = false;
  let onScreen = '';

  const frame = (): string => {
    const lines = isHidden ? [] : board.lines(performance.now(), { columns: widthOf(stderr), rows: stderr.rows || 24 });
    if (lines.length === 0) return '';
    const painted = lines.map(({ text, style }) =>
      style && hasColour ? styleText(style, text, { validateStream: false }) : text,
    );
    return `${WRAP_OFF}\n${painted.join('\n')}${WRAP_ON}\x1b[${lines.length}A\r`;
  };
  const draw = (above = ''): void => {
    const next = frame();
    if (above !== '' || next !== onScreen) stderr.write(`${onScreen && ERASE_BELOW}${above}${next}`);
    onScreen = next;
  };
  const hide = (hidden: boolean): void => {
    isHidden = hidden;
    draw();
  };
  const timer = setInterval(draw, FRAME_MS).unref();
  const close = (): void => {
    clearInterval(timer);
    hide(true);
    divertProgress(undefined);
    process.off('exit', close);
  };
  divertProgress(draw);
  process.on('exit', close);

  return {
    show(event) {
      board.hear(event, performance.now());
      // The board has shown the step, so it leaves a line only if it measured something.
      if (event.type !== 'step-done' || event.detail || verbosity.verbose) printEvent(event, verbosity);
    },
    async whileAsking(ask) {
      hide(true);
      return ask().finally(() => hide(false));
    },
    close,
  };
}
