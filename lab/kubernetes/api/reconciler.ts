import { Queue } from '../waiting.js';
import type { Store } from './store.js';

const RETRY_MS = 200;

/**
 * Runs a stand-in's pass whenever it is woken: one at a time, never on stale caches, and again after a failure.
 * A pass looks at the caches and does what is missing, so it does not matter what woke it.
 */
export class Reconciler {
  private readonly queue = new Queue();
  private next: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly pass: () => Promise<void>,
  ) {
    store.on('live', this.wake);
  }

  readonly wake = (): void => void this.run();

  wakeSoon(): void {
    setTimeout(this.wake, RETRY_MS).unref();
  }

  /** Resolves after a pass that began after this call. */
  run(): Promise<void> {
    this.next ??= this.queue.run(async () => {
      // Lets the rest of a batch of watch events arrive.
      await new Promise(setImmediate);
      this.next = undefined;
      if (!this.store.live) return;
      await this.pass().catch((error: unknown) => {
        this.store.report(error);
        this.wakeSoon();
      });
    });
    return this.next;
  }
}

/** Like `Promise.all`, but it lets every task end first, so that the next pass does not overlap with this one. */
export async function forEach<T>(items: Iterable<T>, task: (item: T) => Promise<void>): Promise<void> {
  const results = await Promise.allSettled([...items].map(task));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}
