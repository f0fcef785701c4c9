/** A time in whole seconds, as Hetzner, Kubernetes and k3s write it. */
export function timestamp(time = new Date()): string {
  return time.toISOString().replace(/\.\d+Z$/, 'Z');
}
