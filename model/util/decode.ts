export type Encoding = 'utf-8' | 'utf-8-bom' | 'utf-16le' | 'utf-16le-bom' | 'utf-16be' | 'utf-16be-bom';

export interface DecodedText {
  /** Without the byte-order mark. Line ends are left as they are. */
  readonly text: string;
  readonly encoding: Encoding;
}

const MARK = '\ufeff';

/** Reads a text file as editors and shells save it: Windows PowerShell's `>`, for one, writes UTF-16. */
export function decodeText(bytes: Uint8Array): DecodedText {
  const encoding = detectEncoding(bytes);
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const text = encoding.startsWith('utf-8') ? buffer.toString('utf8') : decodeUtf16(buffer, encoding);
  return { text: encoding.endsWith('-bom') ? text.slice(MARK.length) : text, encoding };
}

/** The inverse of `decodeText`, so that an edited file is saved the way it was found. */
export function encodeText(text: string, encoding: Encoding): Buffer {
  const marked = encoding.endsWith('-bom') ? MARK + text : text;
  if (encoding.startsWith('utf-8')) return Buffer.from(marked, 'utf8');
  const littleEndian = Buffer.from(marked, 'utf16le');
  return encoding.startsWith('utf-16be') ? littleEndian.swap16() : littleEndian;
}

function detectEncoding([first, second, third]: Uint8Array): Encoding {
  if (first === 0xef && second === 0xbb && third === 0xbf) return 'utf-8-bom';
  if (first === 0xff && second === 0xfe) return 'utf-16le-bom';
  if (first === 0xfe && second === 0xff) return 'utf-16be-bom';
  // JSON and YAML begin with an ASCII character, whose other byte is zero in UTF-16.
  if (first && second === 0) return 'utf-16le';
  if (first === 0 && second) return 'utf-16be';
  return 'utf-8';
}

function decodeUtf16(buffer: Buffer, encoding: Encoding): string {
  const wholeUnits = buffer.subarray(0, buffer.length - (buffer.length % 2));
  return (encoding.startsWith('utf-16be') ? Buffer.from(wholeUnits).swap16() : wholeUnits).toString('utf16le');
}
