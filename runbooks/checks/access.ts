import { type Concern, refusal } from '../../model/consent/concern.js';
import { type Check, outAlready, powerCycled } from './check.js';

/** Whether the Hetzner token and SSH allow the work to be done and verified. */
export const access: Check = {
  at: ['plan'],
  async run({ session: { hetzner, guests }, fleet, outage }) {
    const cycled = powerCycled(outage);
    const concerns = [...fleet.guests.silent]
      .filter(([name]) => outAlready(outage).every(({ target }) => target.name !== name))
      .map(([name, { reason, remedy }]): Concern => ({
        ...refusal('ssh', `${name} could not be checked over SSH: ${reason}`, remedy),
        severity: cycled.length > 0 ? 'refusal' : 'warning',
      }));
    if (!guests && outage.length > 0) {
      const message =
        "Without SSH the guest's cores, memory, block device, partition and filesystem are not verified, only Hetzner's figures and the Node's capacity.";
      concerns.push({ rule: 'no-ssh', severity: 'warning', message });
      for (const { target } of cycled.filter((job) => job.target.role === 'control-plane')) {
        const cause = `${target.name} is a control plane, and without SSH neither etcd nor a snapshot can be checked.`;
        concerns.push(
          refusal(
            'no-ssh',
            cause,
            'Leave out --no-ssh, or resize only the workers: "k3s-rescale apply --role worker".',
          ),
        );
      }
    }
    if (cycled.length > 0 && (await hetzner.tokenIsReadOnly())) {
      const message = `${hetzner.tokenName ?? 'HCLOUD_TOKEN'} is read-only: it can plan, but not shut a server down or change it.`;
      concerns.push(refusal('read-only-token', message, 'Use a token with Read & Write permission.'));
    }
    return concerns;
  },
};
