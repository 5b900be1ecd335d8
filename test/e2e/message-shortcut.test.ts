import { describe, expect, test } from 'vitest';
import { PLATFORMS, startTestApp } from '../harness/app.ts';

async function startShortcutApp(platform, options = {}) {
  const nudge = await startTestApp({ platform, ...options });
  const { fakePlatform } = nudge;
  const postMessage = (text) =>
    fakePlatform.sendMessage(fakePlatform.users.otherUser, text, {
      channel: fakePlatform.channels.general,
      mention: false,
    });
  const runShortcut = async (userMessage) => {
    const initialCount = fakePlatform.botMessages.length;
    await fakePlatform.runMessageShortcut(fakePlatform.users.requester, userMessage);
    return fakePlatform.waitFor((message) => fakePlatform.botMessages.indexOf(message) >= initialCount);
  };
  return { nudge, fakePlatform, post: postMessage, about: runShortcut };
}

describe.each(PLATFORMS)('on %s', (platform) => {
  test('a quick time delivers the message by DM, quoted and linked', async () => {
    const { nudge, fakePlatform, post: postMessage, about: runShortcut } = await startShortcutApp(platform);
    const question = await runShortcut(await postMessage('the budget is ready'));
    expect(question).toMatchObject({
      ephemeralUserId: fakePlatform.users.requester,
      buttons: ['20 minutes', '1 hour', 'Tomorrow', 'Next week', 'Pick a time…'],
    });
    await nudge.pressButton(question, 'Tomorrow');
    const [due] = await nudge.advanceClockTo('2027-01-07T14:00:00Z');
    expect(due.channel).toBe(fakePlatform.getDmChannelId(fakePlatform.users.requester));
    expect(due.text).toMatch(/Message from otherUser.*the budget is ready.*Open the message/s);
  });

  test('a typed time works, and two messages with the same text create two reminders', async () => {
    const { nudge, post: postMessage, about: runShortcut } = await startShortcutApp(platform);
    for (const userMessage of [await postMessage('ready'), await postMessage('ready')]) {
      const question = await runShortcut(userMessage);
      expect(await nudge.submitForm(question, 'Pick a time…', { when: 'soonish' })).toContain("I can't read that");
      expect(await nudge.submitForm(question, 'Pick a time…', { when: 'Friday at 3pm' })).toBeNull();
    }
    expect(await nudge.listReminders()).toMatchObject([
      { due: '2027-01-08T20:00:00Z' },
      { due: '2027-01-08T20:00:00Z' },
    ]);
  });

  test('"remind me about this" works in a thread or a reply', async () => {
    const { nudge, fakePlatform, post: postMessage } = await startShortcutApp(platform);
    await nudge.sendAndAwaitReply('remind me about this in 1 hour', {
      replyTo: await postMessage('the budget is ready'),
    });
    expect(await nudge.advanceClockTo('2027-01-06T16:15:01Z')).toMatchObject([
      {
        channel: fakePlatform.getDmChannelId(fakePlatform.users.requester),
        text: expect.stringContaining('Open the message'),
      },
    ]);
  });
});

test('"Tomorrow" is resolved in the zone that the user enters after pressing it', async () => {
  const {
    nudge,
    post: postMessage,
    about: runShortcut,
  } = await startShortcutApp('discord', { env: { NUDGE_TIME_ZONE: '' }, now: '2027-01-07T03:00:00Z' });
  await nudge.submitForm(await runShortcut(await postMessage('ready')), 'Tomorrow', { zone: 'Los Angeles' });
  expect(await nudge.listReminders()).toMatchObject([{ due: '2027-01-07T17:00:00Z' }]);
});
