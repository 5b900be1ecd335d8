import { expect, onTestFinished } from 'vitest';
import { startFakeDiscord } from '../../../fakes/discord/platform.ts';
import { createRecordingHandler } from '../harness.ts';

/** Creates a fake Discord and an adapter that is not started. Both are closed after the test. */
export async function createTestAdapter(options = {}, adapterOptions = {}, log = undefined) {
  const fakePlatform = await startFakeDiscord({ enforceRateLimits: false, ...options });
  const adapter = fakePlatform.createAdapter(adapterOptions, log);
  const handler = createRecordingHandler();
  let keyCount = 0;
  onTestFinished(async () => {
    await adapter.stop();
    await fakePlatform.close();
    expect(fakePlatform.violations).toEqual([]);
  });
  const buildDestination = (channel = fakePlatform.channels.general) => ({
    platform: 'discord',
    workspace: fakePlatform.guildId,
    channel,
    thread: null,
  });
  const sendCard = (card, destination = buildDestination(), key = `key-${++keyCount}`) =>
    adapter.send(destination, card, key);
  return {
    ...fakePlatform.users,
    ...fakePlatform.channels,
    fakePlatform: fakePlatform,
    adapter,
    handler,
    buildDestination,
    sendCard,
    async postCard(card, destination = buildDestination()) {
      expect(await sendCard(card, destination)).toMatchObject({ outcome: 'sent' });
      return fakePlatform.botMessages.at(-1);
    },
    sendAndReceiveMessage: async (text, messageOptions = {}, userId = fakePlatform.users.requester) =>
      handler.waitForEvent(await fakePlatform.sendMessage(userId, text, messageOptions)),
  };
}

export async function startTestAdapter(...options) {
  const context = await createTestAdapter(...options);
  await context.adapter.start(context.handler);
  return context;
}
