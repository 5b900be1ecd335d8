import { stripVTControlCharacters } from 'node:util';
import type { Card } from '../../src/chat/card.ts';
import type { Surface } from '../../src/chat/inbound.ts';
import { type RenderedCard, renderCard } from './render.ts';
import type { Screen } from './screen.ts';

/** Far more cards than a user scrolls back through to use a button. */
const MAX_TRACKED_CARDS = 500;

export interface PrintedCard extends RenderedCard {
  id: string;
  key: string | null;
  surface: Surface;
  /** The lines already printed, and the one among them that an edit may still extend. */
  printedLines: string[];
  printedOpenLine: string;
}

export type CardPrinter = ReturnType<typeof createCardPrinter>;

/** Returns the `lines` that are not printed yet. For a line that was only extended, it returns the appended text. */
function getUnprintedLines({ printedLines, printedOpenLine, itemRanges }: PrintedCard, lines: string[]): string[] {
  const unmatchedLines = [...printedLines];
  const isNew = lines.map((line) => {
    const index = unmatchedLines.indexOf(line);
    if (index >= 0) unmatchedLines.splice(index, 1);
    return index < 0;
  });
  // If any line of a list item changed, the whole item is printed, because a new time alone has no context.
  const newLines = lines.filter((_, index) => {
    const [start, end] = itemRanges.find((range) => range[0] <= index && index < range[1]) ?? [index, index + 1];
    return isNew.slice(start, end).includes(true);
  });
  const printedPrefix = unmatchedLines.includes(printedOpenLine) ? stripVTControlCharacters(printedOpenLine) : '';
  const text = newLines.map((line) => {
    const plain = stripVTControlCharacters(line);
    return printedPrefix && plain.startsWith(`${printedPrefix} `) ? plain.slice(printedPrefix.length + 1) : line;
  });
  return text.slice(0, text.findLastIndex(Boolean) + 1);
}

/**
 * Tracks the printed cards, oldest first. An edit is redrawn in place if possible, and otherwise prints its new
 * lines.
 */
export function createCardPrinter(screen: Screen, timeZone: string) {
  const printedCards = new Map<string, PrintedCard>();
  let isWorking = false;
  /** A card whose last Markdown line is buffered while it streams, so that it is not printed in fragments. */
  let bufferedCard: PrintedCard | null = null;

  function markPrinted(card: PrintedCard, lines: string[]) {
    card.printedLines = lines;
    card.printedOpenLine = lines[card.openLineIndex ?? -1] ?? '';
  }

  function printNewLines(card: PrintedCard, shouldBuffer: boolean) {
    const end = shouldBuffer ? card.openLineIndex : null;
    const isCompleteLine = (line: string, index: number) => line && end !== null && index < end;
    const lines = end === null ? card.lines : card.lines.slice(0, card.lines.findLastIndex(isCompleteLine) + 1);
    const newLines = getUnprintedLines(card, lines);
    // Buffered lines keep their entries, because some of them may have been printed earlier.
    if (lines === card.lines) markPrinted(card, lines);
    else card.printedLines = [...lines, ...card.printedLines.slice(lines.length)];
    bufferedCard = lines === card.lines ? null : card;
    return newLines.length > 0 ? screen.print(newLines) : null;
  }

  const flushBufferedCard = () => bufferedCard && printNewLines(bufferedCard, false);

  return {
    /** Prints a new card or an edit. Resolves with the error of the output stream, if any. */
    async printCard(id: string, card: Card, { key = null as string | null, isEphemeral = false } = {}) {
      if (bufferedCard?.id !== id) flushBufferedCard();
      const previous = printedCards.get(id);
      const surface: Surface = isEphemeral ? { kind: 'private' } : { kind: 'message', id };
      const rendered = renderCard(card, screen.applyStyle, timeZone);
      const current: PrintedCard = {
        id,
        key,
        surface,
        printedLines: [],
        printedOpenLine: '',
        ...previous,
        ...rendered,
      };
      // A card that gains a button moves to the end, because that button is now the newest on the screen.
      if ([...current.actionsByCommand.keys()].some((command) => !previous?.actionsByCommand.has(command)))
        printedCards.delete(id);
      printedCards.set(id, current);
      for (const oldest of [...printedCards.keys()].slice(0, -MAX_TRACKED_CARDS)) printedCards.delete(oldest);

      const bell = key !== null && card.pings.length > 0;
      const isFirstPrint = !previous && (screen.isInteractive || !isWorking || current.openLineIndex === null);
      const pendingWrite = isFirstPrint
        ? screen.print(current.lines, { cardId: id, bell })
        : screen.redraw(id, current.lines);
      if (!pendingWrite) return printNewLines(current, isWorking);
      markPrinted(current, current.lines);
      const error = await pendingWrite;
      if (error && isFirstPrint) printedCards.delete(id);
      return error;
    },
    removeCard: (id: string) => printedCards.delete(id),
    findNewestCard: (isMatch: (card: PrintedCard) => boolean) => [...printedCards.values()].findLast(isMatch),
    setWorking(value: boolean) {
      isWorking = value;
      screen.setSpinner(value);
      if (!value) flushBufferedCard();
    },
  };
}
