import type { LabCluster } from '../kubernetes/lab-cluster.js';
import type { Ledger } from '../ledger/ledger.js';
import { Balancer } from './balancer.js';
import { requestPage } from './request.js';

const REQUEST_EVERY_MS = 250;
/** A machine under emulation answers slowly while another boots, and that is no failure of a resize. */
const REQUEST_TIMEOUT_MS = 20_000;

/** Sends steady requests to the web pods through a load balancer, and enters each in the ledger. Returns the balancer's URL. */
export async function startTraffic(cluster: LabCluster, ledger: Ledger): Promise<string> {
  const port = await new Balancer(() => cluster.webTargets()).listen();
  setInterval(() => {
    void requestPage(port, REQUEST_TIMEOUT_MS).then((outcome) => ledger.record({ type: 'web-request', ...outcome }));
  }, REQUEST_EVERY_MS).unref();
  return `http://127.0.0.1:${port}/`;
}
