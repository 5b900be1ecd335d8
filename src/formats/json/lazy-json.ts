import { createDomainError } from '../../lib/errors.ts';
import type { ArchiveError } from '../diagnostics.ts';
import type { ProgressCallback } from '../progress.ts';

// `JSON.parse` cannot yield, and its result can be 30 times the size of its input. So a file is parsed in pieces: this
// file finds where each array item starts and ends, and `JSON.parse` validates and converts one item at a time.

/** The largest valid piece is a user who blocks 10,000 others. */
const MAX_VALUES_PER_PIECE = 12_000;
const CHARACTERS_PER_SLICE = 500_000;

/** The range of one JSON value in `text`, with any whitespace around it. `end` is exclusive. */
export interface JsonPiece {
  text: string;
  start: number;
  end: number;
  /** Awaited during a long scan. */
  progress?: ProgressCallback | undefined;
}

const [QUOTE, BACKSLASH, COMMA, OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE] = Buffer.from('"\\,[]{}');

interface ScanState {
  offset: number;
  depth: number;
  isInString: boolean;
  /** An upper bound on the number of values that were passed. */
  valueCount: number;
}

/** Advances to the first comma or closing bracket at depth 0, or else to `limit`. */
function advanceScan(text: string, { offset, depth, isInString, valueCount }: ScanState, limit: number): ScanState {
  for (; offset < limit; offset++) {
    const code = text.charCodeAt(offset);
    if (code === QUOTE) isInString = !isInString;
    else if (isInString) offset += code === BACKSLASH ? 1 : 0;
    else if (code === OPEN_BRACKET || code === OPEN_BRACE) {
      depth++;
      valueCount++;
    } else if (code === COMMA || code === CLOSE_BRACKET || code === CLOSE_BRACE) {
      if (depth === 0) break;
      if (code === COMMA) valueCount++;
      else depth--;
    }
  }
  return { offset, depth, isInString, valueCount };
}

/** Finds the end of the first array item or object member in `piece`. */
async function scanMember({ text, start, end, progress }: JsonPiece): Promise<{ end: number; valueCount: number }> {
  for (
    let state = { offset: start, depth: 0, isInString: false, valueCount: 1 };
    ;
    await progress?.(start, text.length)
  ) {
    const limit = Math.min(end, state.offset + CHARACTERS_PER_SLICE);
    state = advanceScan(text, state, limit);
    if (state.offset < limit || limit === end)
      return { end: Math.min(state.offset, end), valueCount: state.valueCount };
  }
}

/** Yields the comma-separated members that start at `start`, up to a closing bracket or `end`. */
async function* iterateMembers(piece: JsonPiece): AsyncGenerator<JsonPiece> {
  for (let { start } = piece; ;) {
    const { end } = await scanMember({ ...piece, start });
    yield { ...piece, start, end };
    if (end === piece.end || piece.text[end] !== ',') return;
    start = end + 1;
  }
}

const getSource = ({ text, start, end }: JsonPiece) => text.slice(start, end);

/** Finds the content of the array that the object `piece` has under `arrayKey`, without its brackets. */
async function findArrayContent(piece: JsonPiece, arrayKey: string): Promise<JsonPiece | null> {
  const objectOpening = /^\s*\{/.exec(getSource(piece));
  if (!objectOpening) return null;
  const arrayOpeningPattern = new RegExp(String.raw`^\s*"${arrayKey}"\s*:\s*\[`);
  const members = iterateMembers({ ...piece, start: piece.start + objectOpening[0].length });
  let memberCount = 0;
  for await (const member of members) {
    if (++memberCount > MAX_VALUES_PER_PIECE) break;
    const source = getSource(member).trimEnd();
    const arrayOpening = arrayOpeningPattern.exec(source);
    if (!arrayOpening) continue;
    // Without a closing bracket, the remainder of `piece` fails to parse.
    const end = member.start + source.length - (source.endsWith(']') && member.end < piece.end ? 1 : 0);
    return { ...piece, start: member.start + arrayOpening[0].length, end };
  }
  return null;
}

function getLineNumber(text: string, offset: number): number {
  let lineNumber = 1;
  for (let index = text.indexOf('\n'); index >= 0 && index < offset; index = text.indexOf('\n', index + 1))
    lineNumber++;
  return lineNumber;
}

/** Yields the items of an array's `content`. A misplaced bracket stays in the last item, which then fails to parse. */
async function* iterateItems(content: JsonPiece | null): AsyncGenerator<JsonPiece> {
  if (!content || getSource(content).trim() === '') return;
  for await (const item of iterateMembers(content))
    yield content.text[item.end] === ',' ? item : { ...item, end: content.end };
}

/**
 * Parses `piece`. If it is an object with an array under `arrayKey`, that array is empty in `value`, and `items` yields
 * its unparsed items.
 */
export async function parseJsonPiece(
  piece: JsonPiece,
  arrayKey?: string,
): Promise<{ value: unknown; items: AsyncIterable<JsonPiece> } | ArchiveError> {
  const { text, start, end } = piece;
  const content = arrayKey ? await findArrayContent(piece, arrayKey) : null;
  const head = text.slice(start, content?.start ?? end);
  const source = head + text.slice(content?.end ?? end, end);
  // A short `source` cannot exceed the limit, and needs no scan.
  const sourcePiece = { ...piece, text: source, start: 0, end: source.length };
  if (source.length > MAX_VALUES_PER_PIECE && (await scanMember(sourcePiece)).valueCount > MAX_VALUES_PER_PIECE) {
    const line = getLineNumber(text, end - getSource(piece).trimStart().length);
    return createDomainError('json_too_many_values', { line, maxValues: MAX_VALUES_PER_PIECE });
  }
  try {
    return { value: JSON.parse(source), items: iterateItems(content) };
  } catch (error) {
    // The position in the message is relative to `source`.
    const message = error instanceof Error ? error.message.replace(/\s+/g, ' ') : '';
    const [detail = '', position] = message.split(/ at position (\d+).*/);
    const sourceOffset = position ? Number(position) : source.length - source.trimStart().length;
    const offset = sourceOffset < head.length ? start + sourceOffset : end - (source.length - sourceOffset);
    return createDomainError('json_syntax', { detail, line: getLineNumber(text, offset) });
  }
}
