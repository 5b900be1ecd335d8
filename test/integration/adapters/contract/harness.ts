import { expect, onTestFinished } from 'vitest';
import { buildLine, buildTestCard, createRecordingHandler } from '../harness.ts';

const FAKE_PLATFORM_FACTORIES = {
  slack: async () => (await import('../../../fakes/slack/platform.ts')).startFakeSlack(),
  discord: async () => (await import('../../../fakes/discord/platform.ts')).startFakeDiscord(),
  terminal: async () => (await import('../../../fakes/terminal.ts')).startFakeTerminal(),
};

export const ALL_PLATFORMS = Object.keys(FAKE_PLATFORM_FACTORIES);
/** The platforms that have several users, channels and a network connection. */
export const MULTI_USER_PLATFORMS = ALL_PLATFORMS.filter((platform) => platform !== 'terminal');

export const buildUserMention = (id, name) => ({ kind: 'user', id, name });
export const HELLO_CARD = buildTestCard(buildLine('hello'));

/** Starts an adapter on its fake platform. The test fails if the fake records a violation. */
export async function startAdapter(platform: string) {
  const fakePlatform = await FAKE_PLATFORM_FACTORIES[platform]();
  fakePlatform.enforceRateLimits = false;
  const { requester } = fakePlatform.users;
  const adapter = fakePlatform.createAdapter();
  const handler = createRecordingHandler();
  onTestFinished(async () => {
    await adapter.stop();
    await fakePlatform.close();
    expect(fakePlatform.violations).toEqual([]);
  });
  await adapter.start(handler);
  const dm = await adapter.openDirectMessage(requester);
  let keyCount = 0;

  const sendAndReceiveMessage = async (text, options = {}) =>
    handler.waitForEvent(await fakePlatform.sendMessage(requester, text, options));
  const sendCard = (card, destination = dm, key = `key-${++keyCount}`) => adapter.send(destination, card, key);
  const buildChannelOptions = (name = 'general') => ({ channel: fakePlatform.channels[name] });
  const getChannelDestination = async (name) => ({
    ...(await sendAndReceiveMessage('hi', buildChannelOptions())).location,
    ...buildChannelOptions(name),
    thread: null,
  });

  async function postCard(card, destination = dm) {
    expect(adapter.canFitInMessage(card)).toBe(true);
    const result = await sendCard(card, destination);
    expect(result).toMatchObject({ outcome: 'sent' });
    return fakePlatform.waitFor(({ id }) => id === result.messageId);
  }

  return {
    fakePlatform: fakePlatform,
    adapter,
    handler,
    requester,
    dm,
    sendAndReceiveMessage,
    sendCard,
    postCard,
    buildChannelOptions,
    getChannelDestination,
  };
}
