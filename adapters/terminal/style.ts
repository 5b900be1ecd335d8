import { styleText } from 'node:util';

type Style = 'bold' | 'dim' | 'italic' | 'strikethrough' | 'underline' | 'cyan';

/** Applies `style` to `text`, which must already be free of control characters. */
export type TextStyler = (style: Style, text: string) => string;

/** Styles each line separately, because an edit may print one line without the others. */
export const applyAnsiStyle: TextStyler = (style, text) =>
  text.replace(/.+/g, (line) => styleText(style, line, { validateStream: false }));

/** Strikethrough changes the meaning of text, so it is the only style that is kept without colour. */
export const applyPlainStyle: TextStyler = (style, text) => (style === 'strikethrough' ? `~${text}~` : text);

/** Removes characters that could move the cursor, control the terminal or reorder a line. */
export function stripControlCharacters(text: string): string {
  return text.replace(/\r\n?|[\u2028\u2029]/g, '\n').replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '');
}

/** Prepends `firstPrefix` to the first line of `text`, and `continuationPrefix` to the others. */
export function indentLines(
  firstPrefix: string,
  text: string,
  continuationPrefix = ' '.repeat(firstPrefix.length),
): string {
  return firstPrefix + text.replaceAll('\n', `\n${continuationPrefix}`);
}

export function renderQuote(text: string, applyStyle: TextStyler): string {
  return indentLines(applyStyle('dim', '│ '), text, applyStyle('dim', '│ '));
}

export function renderLink(label: string, url: string, applyStyle: TextStyler): string {
  const styledUrl = applyStyle('underline', stripControlCharacters(url));
  return label ? `${label} (${styledUrl})` : styledUrl;
}
