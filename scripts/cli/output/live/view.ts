import { styleText } from 'node:util';
import { divertProgress } from '../print.js';
import { type Display, printEvent, type Verbosity } from '../progress.js';
import { widthOf } from '../wrap.js';
import { Board, FRAME_MS } from './board.js';

/**
 * Erases this line, then everything below it. One erase from the top left would make tmux copy the screen to its
 * history.
 */
const ERASE_BELOW = '\r\x1b[K\x1b[B\x1b[J\x1b[A';
const [WRAP_OFF, WRAP_ON] = ['\x1b[?7l', '\x1b[?7h'];

export function canShowLive(): boolean {
  return process.stderr.isTTY && process.env.TERM !== 'dumb';
}

/**
 * A status board that is redrawn below the permanent lines. The cursor stays on an empty line above the board and is
 * never hidden. So erasing needs no line count, which resizing the window would break, and a kill leaves no terminal
 * state to restore.
 */
export function liveView(verbosity: Verbosity, soakMs: number): Display {
  const { stderr } = process;
  const board = new Board(soakMs);
  const hasColour = !process.env.NO_COLOR;
  let isHidden = false;
  let onScreen = '';
  let current: string | undefined;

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
      if (event.type === 'node-started') current = event.node;
      if (event.type !== 'step-done' || verbosity.verbose) {
        printEvent(event, verbosity);
        return;
      }
      // The board has shown the step and its node, so only what it measured is kept.
      if (event.detail) printEvent(event.node === current ? { ...event, node: undefined } : event, verbosity);
    },
    async whileAsking(ask) {
      hide(true);
      return ask().finally(() => hide(false));
    },
    close,
  };
}
