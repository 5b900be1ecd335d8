import { PassThrough, Writable } from 'node:stream';
import { onTestFinished } from 'vitest';
import { createTerminalAdapter } from '../../../../adapters/terminal/adapter.ts';
import { createRecordingHandler } from '../harness.ts';

export const TERMINAL_LOCATION = {
  platform: 'terminal',
  workspace: 'local',
  channel: 'sam',
  thread: null,
  isDirectMessage: true,
};

/** Starts an adapter on a pipe, or with `isTTY` on streams that emulate a TTY. */
export async function startTestAdapter({ isTTY = false, hasColors = false, directory = undefined } = {}) {
  let outputText = '';
  const input = Object.assign(new PassThrough(), { isTTY });
  const sink = new Writable({
    write(chunk, _, done) {
      outputText += chunk;
      done();
    },
  });
  const output = Object.assign(sink, { isTTY, columns: 40, rows: 24, hasColors: () => hasColors });
  const adapter = createTerminalAdapter({ input, output, user: 'sam', timeZone: 'Europe/Berlin', directory });
  const handler = createRecordingHandler();
  await adapter.start(handler);
  onTestFinished(() => adapter.stop());
  return {
    adapter,
    handler,
    input,
    output,
    getOutput: () => outputText,
    sendCard: async (card) => (await adapter.send(TERMINAL_LOCATION, card, 'key')).messageId,
    /** Writes `text` as the last input, and waits until it has been processed. */
    endInput(text: string) {
      input.end(text);
      return adapter.closed;
    },
  };
}
