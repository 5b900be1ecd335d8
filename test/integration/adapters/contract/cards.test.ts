import { describe, expect, test } from 'vitest';
import { splitCard } from '../../../../src/chat/split.ts';
import { buildLine, buildMarkdown, buildTestCard } from '../harness.ts';
import { ALL_PLATFORMS, buildUserMention, HELLO_CARD, startAdapter } from './harness.ts';

describe.each(ALL_PLATFORMS)('%s', (platform) => {
  test('an edit changes the message that was sent', async () => {
    const { fakePlatform, adapter, requester, dm, postCard } = await startAdapter(platform);
    const { id } = await postCard(HELLO_CARD);
    expect(await adapter.edit(dm, id, buildTestCard(buildLine('goodbye')))).toEqual({ outcome: 'sent', messageId: id });
    expect(fakePlatform.botMessages).toMatchObject([
      { id, channel: fakePlatform.getDmChannelId(requester), text: 'goodbye', editCount: 1 },
    ]);
  });

  test('a sent message is found by its key, and an unsent one is not', async () => {
    const { adapter, dm, sendCard } = await startAdapter(platform);
    const sinceMs = Date.now();
    const { messageId } = await sendCard(HELLO_CARD, dm, 'made');
    expect(await adapter.findSentMessage(dm, HELLO_CARD, 'made', sinceMs)).toBe(messageId);
    expect(await adapter.findSentMessage(dm, buildTestCard(buildLine('other')), 'never-made', sinceMs)).toBeNull();
  });

  test.each([
    '*a* **b** _c_ ~d~ ~~e~~ `f` ||g|| \\h',
    '<!channel> <!here> @everyone @here <@U123> <@&123> <#C123>',
    '# one\n> two\n- three\n1. four',
    '[a](https://example.com) <https://example.com|b> &amp; <t:0:F>',
  ])('literal text stays literal: %j', async (text) => {
    const { postCard } = await startAdapter(platform);
    expect(await postCard(buildTestCard(buildLine(text)))).toMatchObject({ text, pings: [] });
  });

  test('a mention pings only if it is in `pings`', async () => {
    const { requester, postCard } = await startAdapter(platform);
    const blocks = [buildLine(buildUserMention(requester, 'requester'), ' stretch')];
    expect(await postCard({ blocks, pings: [] })).toMatchObject({ text: '@requester stretch', pings: [] });
    expect((await postCard({ blocks, pings: [buildUserMention(requester, 'requester')] })).pings).toEqual([requester]);
  });

  test('Markdown is rendered, and nothing in it pings', async () => {
    const { requester, postCard } = await startAdapter(platform);
    const text = `## Plan\n\n**bold** and *slanted*, [a link](https://example.com)\n\n- first\n\n\`a*b*c\``;
    const message = await postCard(buildTestCard(buildMarkdown(`${text}\n\n@everyone <!channel> <@${requester}>`)));
    expect(message.text).toMatch(/Plan\s+bold and slanted, a link.*first.*a\*b\*c/s);
    expect(message.text).not.toMatch(/##|\*\*|\]\(/);
    expect(message.pings).toEqual([]);
  });

  test('named entities in Markdown are decoded', async () => {
    const { postCard } = await startAdapter(platform);
    expect((await postCard(buildTestCard(buildMarkdown('&apos;a&apos; &amp; &quot;b&quot;')))).text).toBe(`'a' & "b"`);
  });

  test('Markdown that is nested too deeply to parse is still sent', async () => {
    const { fakePlatform, adapter, postCard } = await startAdapter(platform);
    const card = buildTestCard(buildMarkdown(`${'>'.repeat(10_000)} deep`));
    expect(() => adapter.canFitInMessage(card)).not.toThrow();
    await postCard(splitCard(card, adapter.canFitInMessage).at(-1));
    expect(fakePlatform.botMessages.at(-1).text).toContain('deep');
  });

  test.each([5000, 20_000])('a reply of %i characters with a code block is sent completely', async (length) => {
    const { fakePlatform, adapter, postCard } = await startAdapter(platform);
    const code = Array.from({ length: length / 25 }, (_, index) => `if (a < b) total_${index} *= 2;`);
    for (const part of splitCard(
      buildTestCard(buildMarkdown(`Before.\n\n\`\`\`js\n${code.join('\n')}\n\`\`\`\n\nAfter.`)),
      adapter.canFitInMessage,
    )) {
      await postCard(part);
    }
    const lines = fakePlatform.botMessages.flatMap(({ text }) => text.split('\n')).map((line) => line.trim());
    expect(lines.filter(Boolean)).toEqual(['Before.', ...code, 'After.']);
  });

  test("an instant is rendered in the reader's time zone", async () => {
    const { postCard } = await startAdapter(platform);
    const instant = { kind: 'instant', atMs: Date.UTC(2027, 0, 7, 14), zone: 'Asia/Tokyo', style: 'datetime' };
    const expectedText = platform === 'terminal' ? 'Thu 7 Jan 2027, 2:00 PM UTC' : '2027-01-07T14:00:00Z';
    expect((await postCard(buildTestCard(buildLine('Due ', instant)))).text).toBe(`Due ${expectedText}`);
  });
});
