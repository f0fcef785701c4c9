import { parentPort } from 'node:worker_threads';
import { playBatch } from './batch.js';

parentPort?.on('message', ([first, count]: [number, number]) => {
  void playBatch(first, count).then((batch) => parentPort?.postMessage(batch));
});
