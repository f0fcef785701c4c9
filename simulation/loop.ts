interface Due {
  readonly at: number;
  run: (() => void) | undefined;
}

/** Where every history begins. */
export const EPOCH = Date.UTC(2026, 5, 1, 2);

const knownStamps: Record<number, string> = {};

/** Time that passes only from one event to the next. Events of the same moment run in the order that they were set. */
export class Loop {
  /** Milliseconds since `EPOCH`. */
  now = 0;
  /** The latest comes first. There are never more than a few dozen. */
  private readonly queue: Due[] = [];

  /** Returns a function that cancels the event. */
  after(milliseconds: number, run: () => void): () => void {
    const due: Due = { at: this.now + Math.max(0, Math.ceil(milliseconds)), run };
    const { queue } = this;
    let position = queue.length;
    for (let before = queue[position - 1]; before && before.at <= due.at; before = queue[position - 1]) {
      queue[position--] = before;
      if (position === 0) break;
    }
    queue[position] = due;
    return () => (due.run = undefined);
  }

  sleep(milliseconds: number): Promise<void> {
    return new Promise((resolve) => this.after(milliseconds, resolve));
  }

  /** As Kubernetes and Hetzner write a time. */
  stamp(at = this.now): string {
    const second = Math.floor(at / 1000);
    return (knownStamps[second] ??= `${new Date(EPOCH + second * 1000).toISOString().slice(0, 19)}Z`);
  }

  /** Runs events until the story has ended. Returns false if it cannot end, or has not by `limitMs`. */
  drive(story: Promise<unknown>, limitMs: number): Promise<boolean> {
    return new Promise((resolve, reject) => {
      let over = false;
      story.finally(() => (over = true)).then(() => resolve(true), reject);
      // A tick that is scheduled from a microtask runs only when no microtask is left, so all promise callbacks come
      // first.
      const tick = (): void => process.nextTick(step);
      const settled = Promise.resolve();
      const step = (): void => {
        if (over) return;
        let due = this.queue.pop();
        while (due && !due.run) due = this.queue.pop();
        if (!due?.run || due.at > limitMs) {
          resolve(false);
          return;
        }
        this.now = due.at;
        try {
          due.run();
          void settled.then(tick);
        } catch (error) {
          reject(error instanceof Error ? error : new Error(String(error)));
        }
      };
      void settled.then(tick);
    });
  }
}
