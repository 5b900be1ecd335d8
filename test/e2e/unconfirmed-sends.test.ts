import { describe, expect, test } from 'vitest';
import { PLATFORMS, startTestApp } from '../harness/app.ts';

/** The fakes timestamp their history with the real clock, so the unconfirmed send must happen at about hour 0. */
const getHourInstant = (hourOffset: number) => new Date(Date.now() + hourOffset * 3_600_000).toISOString();

describe.each(PLATFORMS)('a send with an unknown result on %s, followed by downtime', (platform) => {
  /** Stops the app right after its next send fails with `failure`, and restarts it at hour 2.5. */
  async function interruptSend(nudge, failure: string, triggerSend: () => unknown) {
    // Discord's nonce expires during the downtime.
    nudge.fakePlatform.nonceWindowMs = 0;
    nudge.fakePlatform.failNextSends(failure);
    await triggerSend();
    await expect.poll(() => nudge.logs.join(), { interval: 2, timeout: 5000 }).toContain('A send failed');
    await nudge.stop();
    nudge.setClock(getHourInstant(2.5));
    await nudge.restart();
    await nudge.waitUntilIdle();
  }

  test('a confirmation is not posted again because its reminder has ended', async () => {
    const nudge = await startTestApp({ platform, now: getHourInstant(0) });
    await interruptSend(nudge, 'lost-response', () => nudge.sendMessage('remind me in 10 minutes to stretch'));
    expect(nudge.fakePlatform.botMessages.map(({ text }) => text)).toEqual([
      expect.stringContaining('Reminder set: stretch'),
      expect.stringContaining('⏰'),
    ]);
  });

  test.each([
    ['is consumed if the message was posted', 'lost-response', ['otherUser', 'admin', 'requester']],
    ['is delivered once more if it was not', 'unavailable', ['otherUser', 'admin']],
  ])('a rotation slot %s', async (_, failure, expectedOrder) => {
    const nudge = await startTestApp({ platform, now: getHourInstant(-1) });
    const { users, channels, botMessages } = nudge.fakePlatform;
    const to = [`person:${users.otherUser}`, `person:${users.admin}`, 'me'];
    const hourly = { text: 'check the queue', in: 'PT59M', repeat: 'FREQ=HOURLY', to, rotate: true };
    await nudge.runScriptedToolCalls('please sort this out', [['set_reminder', hourly]], { channel: channels.general });
    await interruptSend(nudge, failure, () => {
      nudge.setClock(getHourInstant(0));
      nudge.engine.tick();
    });
    await nudge.advanceClockTo(getHourInstant(2.6));
    await nudge.advanceClockTo(getHourInstant(3.5));
    expect(botMessages.slice(1).flatMap(({ pings }) => pings)).toEqual(expectedOrder.map((name) => users[name]));
  });
});
