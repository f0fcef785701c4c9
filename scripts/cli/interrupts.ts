import { Stopped } from '../../model/util/errors.js';
import { printProgress } from './output/print.js';
import { widthOf, wrap } from './output/wrap.js';
import { outliveTerminal } from './terminal.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The first signal asks the work to stop at its next safe point. A second Ctrl-C, or SIGQUIT, ends us at once. */
export async function withInterrupts<T>(work: (signal: AbortSignal) => Promise<T>, mayStopServers = true): Promise<T> {
  const leave = (): never => {
    notify(`Quitting at once.${mayStopServers ? ' A server may be off: run the same command again to finish.' : ''}`);
    process.exit(1);
  };
  const controller = new AbortController();
  let firstAt = 0;
  const onSignal = (name: NodeJS.Signals): void => {
    if (!controller.signal.aborted) {
      firstAt = performance.now();
      notify(
        `${name}: stopping at the next safe point${mayStopServers ? ', with the server on' : ''}. Press Ctrl-C again to quit at once.`,
      );
      controller.abort(new Stopped(`Stopped by ${name}.`));
    } else if (name === 'SIGINT' && performance.now() - firstAt > ECHO_MS) {
      leave();
    }
  };
  outliveTerminal();
  for (const name of SIGNALS) process.on(name, onSignal);
  // By default SIGQUIT runs no exit handler, which would leave a trial edit in the Terraform files.
  process.on('SIGQUIT', leave);
  try {
    return await work(controller.signal);
  } finally {
    for (const name of SIGNALS) process.off(name, onSignal);
    process.off('SIGQUIT', leave);
  }
}

function notify(message: string): void {
  printProgress(wrap(message, widthOf(process.stderr)));
}

/** npm and npx pass on the Ctrl-C that the terminal has already sent us, so one key press arrives twice. */
const ECHO_MS = 500;
