/** Now, in whole seconds, as Hetzner and Kubernetes both write it. */
export function timestamp(): string {
  return new Date().toISOString().replace(/\.\d+Z$/, 'Z');
}
