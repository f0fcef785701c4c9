import { expect, test, vi } from 'vitest';
import { Failure } from '../../../model/errors.js';
import { settingsSchema } from '../../../model/settings.js';
import { applyKubelets } from '../../../runbooks/kubelet/apply.js';
import { reviewKubelets } from '../../../runbooks/kubelet/review.js';
import { maintenanceAtWork } from '../../../runbooks/lock/maintenance.js';

vi.mock('../../../runbooks/kubelet/review.js');
vi.mock('../../../runbooks/kubelet/roll-back.js');
vi.mock('../../../runbooks/lock/maintenance.js');
vi.mock('../../../runbooks/reach-api.js');
vi.mock('../../../runbooks/lock/acquire.js', () => ({ acquireLock: async () => ({ isHeld: false }) }));

test('the cluster is reviewed only once kured has finished', async () => {
  const looks = [['kured is rebooting a'], ['kured is rebooting a'], []];
  vi.mocked(maintenanceAtWork).mockImplementation(async () => looks.shift()!);
  vi.mocked(reviewKubelets).mockImplementation(() => Promise.reject(new Failure(`${looks.length} looks early`)));
  const session = {
    settings: settingsSchema.parse({ timeouts: { poll: '1ms' } }),
    kubectl: { nodes: async () => [] },
    emit: () => {},
  };
  await expect(applyKubelets(session as never, { names: [] })).rejects.toThrow('0 looks early');
});
