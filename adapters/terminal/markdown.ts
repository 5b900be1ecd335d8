import { stripVTControlCharacters } from 'node:util';
import type { MarkedToken, Token, Tokens } from 'marked';
import stringWidth from 'string-width';
import { decodeEntities, renderMarkdownTokens, toMarkedTokens } from '../markdown.ts';
import { indentLines, renderLink, renderQuote, stripControlCharacters, type TextStyler } from './style.ts';

function renderList({ items, ordered, start, loose }: Tokens.List, applyStyle: TextStyler): string {
  const getMarker = (index: number) => (ordered ? `${Number(start) + index}. ` : '• ');
  return items
    .map((item, index) => indentLines(getMarker(index), renderBlockTokens(item.tokens, applyStyle, '\n')))
    .join(loose ? '\n\n' : '\n');
}

function renderTable({ header, rows, align }: Tokens.Table, applyStyle: TextStyler): string {
  const cells = [header, ...rows].map((row) => row.map((cell) => renderInlineTokens(cell.tokens, applyStyle)));
  const widths = header.map((_, column) => Math.max(...cells.map((row) => stringWidth(row[column] ?? ''))));
  const padCell = (cell: string, column: number) => {
    const padding = ' '.repeat((widths[column] ?? 0) - stringWidth(cell));
    return align[column] === 'right' ? padding + cell : cell + padding;
  };
  const [headerLine = '', ...body] = cells.map((row) => row.map(padCell).join('  ').trimEnd());
  return [
    applyStyle('bold', headerLine),
    applyStyle('dim', widths.map((width) => '─'.repeat(width)).join('  ')),
    ...body,
  ].join('\n');
}

function renderToken(token: MarkedToken, applyStyle: TextStyler): string {
  switch (token.type) {
    case 'heading':
    case 'strong':
      return applyStyle('bold', renderInlineTokens(token.tokens, applyStyle));
    case 'em':
      return applyStyle('italic', renderInlineTokens(token.tokens, applyStyle));
    case 'del':
      return applyStyle('strikethrough', renderInlineTokens(token.tokens, applyStyle));
    case 'paragraph':
      return renderInlineTokens(token.tokens, applyStyle);
    case 'text':
      if (token.tokens) return renderInlineTokens(token.tokens, applyStyle);
      return stripControlCharacters(decodeEntities(token.text));
    case 'codespan':
      return applyStyle('cyan', stripControlCharacters(token.text));
    case 'code':
      return indentLines('  ', applyStyle('cyan', stripControlCharacters(token.text)));
    case 'link':
    case 'image': {
      const label = renderInlineTokens(token.tokens, applyStyle);
      const isBareUrl = token.href.replace(/^mailto:/, '') === stripVTControlCharacters(label);
      return isBareUrl ? applyStyle('underline', label) : renderLink(label, token.href, applyStyle);
    }
    case 'blockquote':
      return renderQuote(renderBlockTokens(token.tokens, applyStyle), applyStyle);
    case 'list':
      return renderList(token, applyStyle);
    case 'checkbox':
      return token.checked ? '[x] ' : '[ ] ';
    case 'table':
      return renderTable(token, applyStyle);
    case 'hr':
      return applyStyle('dim', '─'.repeat(20));
    case 'br':
      return '\n';
    case 'space':
    case 'def':
      return '';
    case 'escape':
    case 'html':
    case 'list_item':
      return stripControlCharacters(token.text);
  }
}

function renderInlineTokens(tokens: Token[], applyStyle: TextStyler): string {
  return toMarkedTokens(tokens)
    .map((token) => renderToken(token, applyStyle))
    .join('');
}

function renderBlockTokens(tokens: Token[], applyStyle: TextStyler, separator = '\n\n'): string {
  return tokens
    .map((token) => {
      const text = renderInlineTokens([token], applyStyle);
      return text && token.type !== 'checkbox' ? text.trimEnd() + separator : text;
    })
    .join('')
    .trimEnd();
}

export function renderMarkdown(text: string, applyStyle: TextStyler): string {
  return renderMarkdownTokens(stripControlCharacters(text), (tokens) => renderBlockTokens(tokens, applyStyle));
}
