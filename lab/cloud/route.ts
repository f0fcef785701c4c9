import { z } from 'zod';
import type { Action, Resource } from './actions.js';
import { ApiError, parse } from './errors.js';
import { listing } from './listing.js';
import type { Collection, Entity, Project } from './project.js';

export interface Call {
  /** The number in the place of `{id}`. */
  readonly id: number;
  readonly query: URLSearchParams;
  readonly body: unknown;
}

/** Keyed like `GET /servers/{id}`. A handler returns the reply's body, or nothing for 204. */
export type Routes = Record<string, (call: Call) => object | undefined>;

const LABEL_WORD = '[a-zA-Z0-9]([\\w.-]{0,61}[a-zA-Z0-9])?';
const labelMap = z.record(
  z.string().regex(new RegExp(`^(?!hetzner\\.cloud/)([a-z0-9.-]+/)?${LABEL_WORD}$`)),
  z.string().regex(new RegExp(`^(${LABEL_WORD})?$`)),
);

/** The fields that every create call has. */
export const namedBody = z.object({ name: z.string().min(1), labels: labelMap.default({}) });
export const idOrName = z.union([z.string(), z.number()]);

interface Kind<T> {
  readonly view: (entity: T) => object;
  /** Takes the fields of a `PUT` other than name and labels. */
  readonly update?: (entity: T, body: unknown) => void;
  /** Runs before a deletion, and may refuse it. */
  readonly release?: (entity: T) => void;
}

/** List, read, rename, relabel and delete, which work alike for every kind of resource. */
export function commonRoutes<T extends Entity>(project: Project, collection: Collection<T>, kind: Kind<T>): Routes {
  const singular = collection.kind;
  const plural = `${singular}s`;
  return {
    [`GET /${plural}`]: ({ query }) => listing(plural, collection.list().map(kind.view), query),
    [`GET /${plural}/{id}`]: ({ id }) => ({ [singular]: kind.view(collection.require(id)) }),
    [`GET /${plural}/{id}/actions`]: ({ id, query }) => {
      collection.require(id);
      const own = [...project.actions.all.values()].filter(({ resources }) => resources.some((one) => one.id === id));
      return listing('actions', own, query);
    },
    [`PUT /${plural}/{id}`]: ({ id, body }) => {
      const entity = collection.require(id);
      const wanted = parse(z.object({ name: z.string().min(1), labels: labelMap }).partial(), body);
      if (wanted.name) collection.requireFreeName(wanted.name, id);
      kind.update?.(entity, body);
      Object.assign(entity, wanted);
      return { [singular]: kind.view(entity) };
    },
    [`DELETE /${plural}/{id}`]: ({ id }) => {
      const entity = collection.require(id);
      requireDeletable(project, entity);
      kind.release?.(entity);
      collection.delete(id);
      return undefined;
    },
  };
}

type Verb<T> = (entity: T, body: unknown) => Action;

/** `POST /<kind>/{id}/actions/<verb>`, each refused while another action holds the resource. */
export function verbRoutes<T extends Entity>(
  project: Project,
  collection: Collection<T>,
  verbs: Record<string, Verb<T>>,
): Routes {
  const routes: Routes = {};
  for (const [name, verb] of Object.entries(verbs)) {
    routes[`POST /${collection.kind}s/{id}/actions/${name}`] = ({ id, body }) => {
      const entity = collection.require(id);
      project.actions.requireUnlocked(id);
      return { action: verb(entity, body) };
    };
  }
  return routes;
}

export function changeProtection(project: Project, type: Resource['type']): Verb<Entity & { protection: object }> {
  return ({ id, protection }, body) => {
    Object.assign(protection, parse(z.object({ delete: z.boolean(), rebuild: z.boolean() }).partial(), body));
    return project.actions.done('change_protection', [{ id, type }]);
  };
}

export function requireDeletable(project: Project, entity: Entity): void {
  project.actions.requireUnlocked(entity.id);
  if (entity.protection?.delete) throw new ApiError('protected', 'the resource is protected against deletion');
}
