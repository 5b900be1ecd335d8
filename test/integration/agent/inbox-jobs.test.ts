import { expect, test } from 'vitest';
import { historyContentCodec } from '../../../src/reminders/history-content.ts';
import { inboxJobCodec } from '../../../src/reminders/inbox-jobs.ts';
import { createHangingReply, createTextReply } from '../../fakes/claude.ts';
import { startTestApp } from '../../harness/app.ts';

const LOCATION = { platform: 'slack', workspace: 'T1', channel: 'D1', thread: null, isDirectMessage: true } as const;

test('the job codec preserves the input of an approved call exactly', () => {
  const inputJson = '{"z":1,"__proto__":{"a":null},"a":[{"b":2}]}';
  const call = { server: 'desk', tool: 'write', input: JSON.parse(inputJson) };
  const job = { kind: 'approved', call, location: LOCATION, approvedAtMs: 0, isStarted: false, result: null } as const;
  expect(inboxJobCodec.encode(inboxJobCodec.decode(inboxJobCodec.encode(job)))).toContain(inputJson);
});

test('the history codec preserves unknown blocks and key order, and rejects a block that lacks a required field', () => {
  const json = '[{"signature":"s","type":"thinking"},{"citations":null,"text":"hi","type":"text"}]';
  expect(historyContentCodec.encode(historyContentCodec.decode(json))).toBe(json);
  for (const invalid of ['[{"type":"text"}]', '[{"type":"tool_use","name":"x"}]', '[null]', '"hi"'])
    expect(() => historyContentCodec.decode(invalid)).toThrow(/history\.content/);
});

test.each([
  ['a DM', false],
  ['a channel', true],
])('an undecodable job from %s does not block its conversation, and its user is told by DM', async (_, isInChannel) => {
  const nudge = await startTestApp();
  const { claude, fakePlatform } = nudge;
  claude.script(createHangingReply(), createTextReply('Hello.'));
  const channel = isInChannel ? fakePlatform.channels.general : undefined;
  const first = await nudge.sendMessage('think hard', { channel });
  await expect.poll(() => claude.requests).toHaveLength(1);
  await nudge.sendMessage('good day to you', isInChannel ? { replyTo: first, mention: true } : {});
  await nudge.db.updateTable('inbox').set({ event: '{"kind":"message"}' }).where('id', '=', 1).execute();
  await nudge.restart();

  const listStates = async () =>
    (await nudge.db.selectFrom('inbox').select('state').execute()).map(({ state }) => state);
  let minute = 16;
  await expect
    .poll(() => {
      // Skips the backoff between attempts.
      nudge.setClock(new Date(Date.UTC(2027, 0, 6, 15, minute++)).toISOString());
      nudge.engine.tick();
      return listStates();
    })
    .toEqual(['done', 'done']);
  nudge.engine.tick();
  await expect.poll(() => fakePlatform.botMessages).toHaveLength(2);
  const dm = fakePlatform.getDmChannelId(fakePlatform.users.requester);
  expect(fakePlatform.botMessages.toSorted((left, right) => left.text.localeCompare(right.text))).toMatchObject([
    { text: expect.stringMatching(/A request of yours is damaged/), channel: dm },
    { text: expect.stringMatching(/Hello/), channel: channel ?? dm },
  ]);
});
