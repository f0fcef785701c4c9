import { setTimeout as sleep } from 'node:timers/promises';

/** Polls often, so use it only for short waits and cheap conditions. It rejects once the signal is aborted. */
export async function until(condition: () => boolean | Promise<boolean>, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  while (!(await condition())) await sleep(40, undefined, { signal });
}

/** Runs tasks one after another, whether or not the earlier ones failed. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => Promise<T>): Promise<T> {
    const result = this.last.then(task);
    this.last = result.catch(() => undefined);
    return result;
  }
}
