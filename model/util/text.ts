/** Shows control and direction characters as escapes, so that outside text cannot redraw a terminal or start a line. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The same for text whose line breaks and tabs are meant, as in lines to paste. */
export function printableLines(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\n\t]+/g, printable);
}

/** "1 node", "3 nodes". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** "a, b, c, d, e and 7 more": a message stays readable on a cluster of any size. */
export function listed(names: readonly string[], limit = 5): string {
  const rest = names.length - limit;
  return names.slice(0, limit).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** Escapes `${` and `%{`, which would begin a template in a string that Terraform reads. */
export function escapeTemplates(text: string): string {
  return text.replace(/([$%])\{/g, '$1$1{');
}
