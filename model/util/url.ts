/** A URL's host name or address, without the brackets around an IPv6 address. */
export function hostIn(url: string | URL): string {
  return new URL(url).hostname.replace(/^\[|\]$/g, '');
}
