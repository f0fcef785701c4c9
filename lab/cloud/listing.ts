import { invalidInput } from './errors.js';
import type { Labels } from './project.js';

const DEFAULT_PAGE_SIZE = 25;
const LARGEST_PAGE_SIZE = 50;

/** Filters, sorts and pages replies as the query says, and wraps them under `key`. */
export function listing(key: string, replies: readonly object[], query: URLSearchParams): object {
  const selects = labelSelector(query.get('label_selector') ?? '');
  const items = (replies as Record<string, unknown>[]).filter(
    (item) =>
      selects((item.labels ?? {}) as Labels) &&
      ['id', 'name', 'status', 'architecture', 'type', 'fingerprint'].every((field) => {
        const wanted = query.getAll(field).filter(Boolean);
        return wanted.length === 0 || wanted.includes(String(item[field]));
      }),
  );
  for (const order of query.getAll('sort').toReversed()) {
    const [field = '', direction] = order.split(':');
    const sign = direction === 'desc' ? -1 : 1;
    items.sort((a, b) => sign * String(a[field]).localeCompare(String(b[field]), 'en', { numeric: true }));
  }

  const page = positive(query, 'page') ?? 1;
  const perPage = Math.min(positive(query, 'per_page') ?? DEFAULT_PAGE_SIZE, LARGEST_PAGE_SIZE);
  const lastPage = Math.max(1, Math.ceil(items.length / perPage));
  const pagination = {
    page,
    per_page: perPage,
    previous_page: page > 1 ? page - 1 : null,
    next_page: page < lastPage ? page + 1 : null,
    last_page: lastPage,
    total_entries: items.length,
  };
  return { [key]: items.slice((page - 1) * perPage, page * perPage), meta: { pagination } };
}

export function labelSelector(selector: string): (labels: Labels) => boolean {
  // Commas separate terms, except inside the brackets of `in` and `notin`.
  const terms = selector.trim() === '' ? [] : selector.split(/,(?![^(]*\))/).map((term) => selectorTerm(term.trim()));
  return (labels) => terms.every((holds) => holds(labels));
}

function selectorTerm(term: string): (labels: Labels) => boolean {
  const [, not, bare] = /^(!?)([\w./-]+)$/.exec(term) ?? [];
  if (bare) return (labels) => Object.hasOwn(labels, bare) === (not === '');

  const [, key, operator, list = ''] =
    /^([\w./-]+)\s*(==?|!=)\s*([\w.-]*)$/.exec(term) ?? /^([\w./-]+)\s+(in|notin)\s*\((.*)\)$/.exec(term) ?? [];
  if (!key) throw invalidInput('label_selector', `cannot parse '${term}'`);
  const values = list.split(',').map((value) => value.trim());
  const negated = operator === '!=' || operator === 'notin';
  return (labels) => values.some((value) => labels[key] === value) !== negated;
}

function positive(query: URLSearchParams, name: string): number | undefined {
  const value = query.get(name);
  if (value === null) return undefined;
  if (!/^[1-9]\d*$/.test(value)) throw invalidInput(name, 'must be a positive number');
  return Number(value);
}
