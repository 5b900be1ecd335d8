import { EventEmitter, once } from 'node:events';
import { PassThrough } from 'node:stream';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { createTerminalAdapter } from '../../adapters/terminal/adapter.ts';
import { createObservableList } from './observable-list.ts';
import type { BotMessage } from './platform.ts';

const USER = 'requester';

/**
 * Implements the single-user subset of `FakePlatform` on a wide TTY without colour. It parses messages from the
 * output.
 */
export async function startFakeTerminal() {
  const input = Object.assign(new PassThrough(), { isTTY: true });
  const output = Object.assign(new PassThrough(), { isTTY: true, columns: 10_000, rows: 10_000 });
  const realAdapter = createTerminalAdapter({ input, output, user: USER, timeZone: 'UTC' });
  const botMessages = createObservableList<BotMessage>();
  const handlerCalls = new EventEmitter();
  let unreadOutput = '';
  output.on('data', (chunk) => {
    unreadOutput += chunk;
    if (String(chunk).includes('Working')) fakeTerminal.typingIndicatorCount++;
  });

  async function readOutput() {
    await yieldToEventLoop();
    const [hasBell, text] = [unreadOutput.includes('\x07'), stripVTControlCharacters(unreadOutput.replace('\x07', ''))];
    unreadOutput = '';
    return { text: text.replace(/\r|› /g, '').trim(), pings: hasBell ? [USER] : [] };
  }
  async function recordMessage(id: string, ephemeralUserId: string | null) {
    const content = await readOutput();
    botMessages.add({
      ...content,
      id,
      ephemeralUserId: ephemeralUserId,
      channel: USER,
      thread: null,
      buttons: [],
      files: [],
      editCount: 0,
      receivedAtMs: Date.now(),
    });
  }
  async function typeLines(lines: string[], eventName: string) {
    const pendingCall = once(handlerCalls, eventName);
    input.write(lines.map((line) => `${line}\r`).join(''));
    return (await pendingCall)[0];
  }
  async function submitInteraction(lines: string[]) {
    const response = await typeLines(lines, 'response');
    if (response.card) await recordMessage('private', USER);
    return response;
  }

  const adapter = {
    ...realAdapter,
    async start(handler) {
      await realAdapter.start({
        receiveEvent(event) {
          handlerCalls.emit('event', event);
          return handler.receiveEvent(event);
        },
        async handleInteraction(interaction) {
          const response = await handler.handleInteraction(interaction);
          await readOutput();
          handlerCalls.emit('response', response);
          return response;
        },
      });
    },
    async send(destination, card, key) {
      await readOutput();
      const result = await realAdapter.send(destination, card, key);
      await recordMessage(result.messageId, null);
      return result;
    },
    async edit(destination, id, card) {
      const result = await realAdapter.edit(destination, id, card);
      const entry = botMessages.items.find((message) => message.id === id);
      botMessages.notifyChanged(Object.assign(entry, await readOutput(), { editCount: entry.editCount + 1 }));
      return result;
    },
  };

  const fakeTerminal = {
    platform: 'terminal',
    users: { requester: USER },
    createAdapter: () => adapter,
    getDmChannelId: (userId: string) => userId,
    sendMessage: async (_, text: string) => ({
      id: (await typeLines([text], 'event')).id,
      channel: USER,
      thread: null,
    }),
    async pressButton(_, message: BotMessage, label: string) {
      const [command] = new RegExp(`/\\d+(?= ${label})|/${label}( \\d+)?`, 'i').exec(message.text);
      const { form } = await submitInteraction([command]);
      if (!form) return null;
      return {
        title: /^(.*) \(Enter/.exec((await readOutput()).text)[1],
        values: Object.fromEntries(form.fields.map(({ name, value }) => [name, value])),
        async submit(values) {
          const { kind } = await submitInteraction(form.fields.map(({ name }) => values[name] ?? ''));
          if (kind !== 'invalid') return null;
          const { text } = await readOutput();
          input.write('/cancel\r');
          return text;
        },
      };
    },
    botMessages: botMessages.items,
    waitFor: botMessages.waitFor,
    typingIndicatorCount: 0,
    violations: [],
    close: async () => void input.end(),
  };
  return fakeTerminal;
}
