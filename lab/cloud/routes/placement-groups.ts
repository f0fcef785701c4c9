import { z } from 'zod';
import { ApiError, parse } from '../errors.js';
import type { Entity, Project, Server } from '../project.js';
import { commonRoutes, namedBody, type Routes } from '../route.js';

const MOST_PER_GROUP = 10;

export function placementGroupRoutes(project: Project): Routes {
  const view = (group: Entity): object => placementGroupView(project, group);
  return {
    ...commonRoutes(project, project.placementGroups, {
      view,
      release: ({ id }) => {
        for (const server of membersOf(project, id)) server.placementGroup = undefined;
      },
    }),
    'POST /placement_groups': ({ body }) => {
      const { name, labels } = parse(namedBody.extend({ type: z.literal('spread') }), body);
      return { placement_group: view(project.placementGroups.add(project.newEntity(name, labels))), action: null };
    },
  };
}

export function requireRoomInGroup(project: Project, id: number): void {
  project.placementGroups.require(id);
  if (membersOf(project, id).length >= MOST_PER_GROUP) {
    throw new ApiError('placement_error', `a placement group holds at most ${MOST_PER_GROUP} servers`);
  }
}

export function placementGroupView(project: Project, group: Entity): object {
  return { ...group, type: 'spread', servers: membersOf(project, group.id).map(({ id }) => id) };
}

function membersOf(project: Project, id: number): Server[] {
  return project.servers.list().filter(({ placementGroup }) => placementGroup === id);
}
