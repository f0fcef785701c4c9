import { ApiError, invalidInput } from '../errors.js';
import { listing } from '../listing.js';
import type { Project } from '../project.js';
import type { Call, Routes } from '../route.js';

export function actionRoutes({ actions }: Project): Routes {
  const one = ({ id }: Call): object => {
    const action = actions.all.get(id);
    if (!action) throw new ApiError('not_found', `action with ID '${id}' not found`);
    return { action };
  };
  return {
    'GET /actions': ({ query }) => {
      if (!query.has('id')) throw invalidInput('id', 'is required');
      const asked = query.getAll('id').flatMap((id) => actions.all.get(Number(id)) ?? []);
      return listing('actions', asked, query);
    },
    'GET /actions/{id}': one,
    'GET /servers/actions/{id}': one,
    'GET /servers/actions': ({ query }) => {
      const ofServers = [...actions.all.values()].filter(({ resources }) => resources.some((r) => r.type === 'server'));
      return listing('actions', ofServers, query);
    },
  };
}
