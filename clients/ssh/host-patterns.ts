/** OpenSSH's rule for a pattern list: one pattern matches one of the names, and no `!pattern` matches any. */
export function matchesPatterns(patterns: readonly string[], names: readonly string[]): boolean {
  // Most patterns are plain names, and each node of a large cluster meets those of all the others.
  const hits = (pattern: string): boolean =>
    names.some((name) =>
      /[*?]/.test(pattern) ? wildcard(pattern, 'i').test(name) : pattern.toLowerCase() === name.toLowerCase(),
    );
  if (patterns.some((pattern) => pattern.startsWith('!') && hits(pattern.slice(1)))) return false;
  return patterns.some((pattern) => !pattern.startsWith('!') && hits(pattern));
}

/** `*` and `?` are wild; everything else, brackets included, stands for itself. */
export function wildcard(pattern: string, flags = ''): RegExp {
  const source = pattern
    .replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replace(/\*+/g, '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`, flags);
}
