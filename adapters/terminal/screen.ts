import { on } from 'node:events';
import { createInterface, type Interface, type Key } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import type { ReadStream, WriteStream } from 'node:tty';
import { stripVTControlCharacters } from 'node:util';
import wrapAnsi from 'wrap-ansi';
import { DEFAULT_LOCALE } from '../../src/chat/locale.ts';
import { formatMessage } from '../../src/messages/format.ts';
import { applyAnsiStyle, applyPlainStyle } from './style.ts';

export type TerminalInput = Readable & Partial<Pick<ReadStream, 'isTTY'>>;
export type TerminalOutput = Writable & Partial<Pick<WriteStream, 'isTTY' | 'columns' | 'rows' | 'hasColors'>>;
export type Screen = ReturnType<typeof createScreen>;

const SPINNER_FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const SPINNER_INTERVAL_MS = 120;
const buildEraseSequence = (rowCount: number) => `${rowCount > 0 ? `\x1b[${rowCount}A` : ''}\r\x1b[J`;

/** Line-based input and output. On a TTY, output is printed above the input line. */
export function createScreen(input: TerminalInput, output: TerminalOutput) {
  const isInteractive = Boolean(input.isTTY && output.isTTY);
  const applyStyle = isInteractive && output.hasColors?.() ? applyAnsiStyle : applyPlainStyle;
  const prompt = applyStyle('cyan', '› ');
  let reader: Interface | null = null;
  let spinner: NodeJS.Timeout | undefined;
  /** The output directly above the prompt, which is the only output that can be redrawn. */
  let lastOutput: { cardId: string; rows: string[] } | null = null;

  output.on('resize', () => {
    lastOutput = null;
  });
  // If the output is closed, as after `| head`, replies would be lost, so no more input is read.
  output.on('error', () => reader?.close());

  /** Word-wraps `lines`, aligned with their indentation or list marker, and appends a blank row. */
  function wrapLines(lines: string[]): string[] {
    const columns = output.columns || 80;
    const wrapLine = (line: string) => {
      const margin = /^ *(?:(?:•|\d+\.) )?/.exec(line)?.[0].slice(0, columns >> 1) ?? '';
      return wrapAnsi(line.slice(margin.length), columns - margin.length - 1, { hard: true })
        .split('\n')
        .map((row, index) => (index === 0 ? margin : ' '.repeat(margin.length)) + row);
    };
    return [...lines.flatMap((line) => wrapLine(line.replaceAll('\t', '    '))), ''];
  }

  /** Resolves with the stream's error, if it has one. */
  function write(text: string, { eraseRowCount = 0, newPrompt = '' } = {}): Promise<Error | null | undefined> {
    const editor = isInteractive ? reader : null;
    const eraseSequence =
      editor || eraseRowCount > 0 ? buildEraseSequence(eraseRowCount + (editor?.getCursorPos().rows ?? 0)) : '';
    const pendingWrite = new Promise<Error | null | undefined>((resolve) =>
      output.write(eraseSequence + text, resolve),
    );
    if (editor) {
      if (newPrompt) editor.setPrompt(newPrompt);
      // Readline moves up by `prevRows` before it redraws, but the cursor is already on its first row.
      Object.assign(editor, { prevRows: 0 }).prompt(true);
    }
    return pendingWrite;
  }
  const joinRows = (rows: string[]) => rows.map((row) => `${row.replaceAll('\u00a0', ' ')}\n`).join('');

  /** Clears the spinner before Enter is processed, so that it does not remain in the scrollback. */
  function handleKeypress(_: string, key: Key) {
    if (spinner && (key.name === 'return' || key.name === 'enter')) write('', { newPrompt: prompt });
  }

  return {
    isInteractive,
    applyStyle,

    /** Returns a function that reads the next line, or null after the input has ended. */
    open(): () => Promise<string | null> {
      const readlineInterface = createInterface({
        input,
        prompt,
        terminal: isInteractive,
        ...(isInteractive && { output }),
      });
      const lines = on(readlineInterface, 'line', { close: ['close'] });
      reader = readlineInterface;
      input.prependListener('keypress', handleKeypress);
      readlineInterface.on('line', () => {
        lastOutput = null;
        if (isInteractive) write('');
      });
      readlineInterface.once('close', () => {
        if (isInteractive) output.write(buildEraseSequence(readlineInterface.getCursorPos().rows));
        input.off('keypress', handleKeypress);
        reader = null;
      });
      return async () => {
        // An input error, such as a terminal hangup, counts as the end of input. `trim` also removes a byte-order mark.
        const line: string | undefined = (await lines.next().catch(() => null))?.value?.[0].trim();
        if (line !== undefined && line.toLowerCase() !== '/quit') return line;
        await lines.return?.();
        reader?.close();
        return null;
      };
    },

    close: () => reader?.close(),

    /** `cardId` identifies the lines for `redraw`. */
    print(lines: string[], { cardId = '', bell = false } = {}) {
      if (!isInteractive) return write(joinRows(lines));
      lastOutput = { cardId, rows: wrapLines(lines) };
      return write((bell ? '\x07' : '') + joinRows(lastOutput.rows));
    },

    /**
     * Replaces the lines of `cardId` in place. Returns null if other output follows them, or they have scrolled off.
     */
    redraw(cardId: string, lines: string[]) {
      if (lastOutput?.cardId !== cardId) return null;
      const [previousRows, rows] = [lastOutput.rows, wrapLines(lines)];
      const firstChangedIndex = previousRows.findIndex((row, index) => row !== rows[index]);
      const keptRowCount = firstChangedIndex < 0 ? previousRows.length : firstChangedIndex;
      const eraseRowCount = previousRows.length - keptRowCount;
      const inputText = stripVTControlCharacters(`${reader?.getPrompt()}${reader?.line}`);
      if (eraseRowCount + wrapLines(inputText.split('\n')).length > (output.rows || 24)) return null;
      lastOutput = { cardId, rows };
      return write(joinRows(rows.slice(keptRowCount)), { eraseRowCount });
    },

    setSpinner(isWorking: boolean) {
      clearInterval(spinner);
      spinner = undefined;
      if (!isInteractive) return;
      let frame = 0;
      const label = formatMessage(DEFAULT_LOCALE, 'terminal.working');
      const drawSpinnerFrame = () =>
        write('', {
          newPrompt: `${applyStyle('dim', `${SPINNER_FRAMES[frame++ % SPINNER_FRAMES.length]} ${label}`)}\n${prompt}`,
        });
      if (isWorking) spinner = setInterval(drawSpinnerFrame, SPINNER_INTERVAL_MS).unref();
      else write('', { newPrompt: prompt });
    },
  };
}
