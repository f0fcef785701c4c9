import { expect, test, vi } from 'vitest';
import { Failure } from '../../../../model/util/errors.js';
import { settingsSchema } from '../../../../model/settings/settings.js';
import { applyKubelets } from '../../../../runbooks/procedures/kubelet/apply.js';
import { reviewKubelets } from '../../../../runbooks/procedures/kubelet/review.js';
import { maintenanceAtWork } from '../../../../runbooks/exclusion/maintenance.js';

vi.mock('../../../../runbooks/procedures/kubelet/review.js');
vi.mock('../../../../runbooks/procedures/kubelet/roll-back.js');
vi.mock('../../../../runbooks/exclusion/maintenance.js');
vi.mock('../../../../runbooks/reach-api.js');
vi.mock('../../../../runbooks/exclusion/acquire.js', () => ({ acquireLock: async () => ({ isHeld: false }) }));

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
