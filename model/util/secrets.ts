const SECRET_NAME = /token|secret|passw|passphrase|private|credential|api_?key|access_?key|webhook/i;
/** Hiding anything shorter would garble ordinary words. */
const SHORTEST = 8;

export const HIDDEN = '********';

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) && !/_(file|path|dir)$/i.test(name);
}

/** Hides the values of variables whose names say that they are secrets, wherever another program quotes them. */
export function redactor(variables: Readonly<Record<string, string | undefined>>): (text: string) => string {
  const secrets = Object.entries(variables)
    .flatMap(([name, value = '']) => (isSecretName(name) ? [value.trim()] : []))
    .concat(proxyPasswords(variables))
    .filter((value) => value.length >= SHORTEST)
    .sort((a, b) => b.length - a.length);
  // A proxy's password is recognised by its place in the URL, however short it is.
  const logins = proxyPasswords(variables).map((password) => `:${password}@`);
  return (text) => {
    const withoutLogins = logins.reduce((hidden, login) => hidden.replaceAll(login, `:${HIDDEN}@`), text);
    return secrets.reduce((hidden, secret) => hidden.replaceAll(secret, HIDDEN), withoutLogins);
  };
}

function proxyPasswords(variables: Readonly<Record<string, string | undefined>>): string[] {
  return Object.entries(variables).flatMap(([name, value = '']) =>
    /_proxy$/i.test(name) ? (/^(?:\w+:\/\/)?[^:/]*:(?!\/\/)(.+)@/.exec(value.trim())?.[1] ?? []) : [],
  );
}

/** A copy of JSON-like data with every string redacted. */
export function redactDeep<T>(value: T, redact: (text: string) => string): T {
  return JSON.parse(JSON.stringify(value), (_, item: unknown) => (typeof item === 'string' ? redact(item) : item)) as T;
}
