import { expect, onTestFinished, test } from 'vitest';
import { startLoopbackServer } from '../../../fakes/loopback-server.ts';
import { buildButton, buildControls, buildLine, buildTestCard } from '../harness.ts';
import { createTestAdapter } from './harness.ts';

const helloCard = buildTestCard(buildLine('hello'));
const buildDueCard = (text) => buildTestCard(buildLine(text), buildControls(buildButton('Done')));

test('a send that is retried after a lost response is posted once', async () => {
  const { fakePlatform, sendCard, buildDestination } = await createTestAdapter();
  fakePlatform.failNextSends('lost-response');
  expect((await sendCard(helloCard, buildDestination(), 'same')).outcome).toBe('unknown');
  expect(await sendCard(helloCard, buildDestination(), 'same')).toEqual({
    outcome: 'sent',
    messageId: fakePlatform.botMessages[0].id,
  });
  expect(fakePlatform.botMessages).toHaveLength(1);
});

test('after a restart, a card with controls is found by its key even if its text has changed', async () => {
  const { fakePlatform, sendCard, buildDestination, requester, general } = await createTestAdapter();
  const sinceMs = Date.now();
  for (let index = 0; index < 150; index++)
    await fakePlatform.sendMessage(requester, 'chatter', { channel: general, mention: false });
  const { messageId } = await sendCard(buildDueCard('stretch'), buildDestination(), 'first');
  const restartedAdapter = fakePlatform.createAdapter();
  expect(
    await restartedAdapter.findSentMessage(buildDestination(), buildDueCard('stretch, an hour late'), 'first', sinceMs),
  ).toBe(messageId);
  expect(
    await restartedAdapter.findSentMessage(buildDestination(), buildDueCard('stretch'), 'second', sinceMs),
  ).toBeNull();
});

test('a send is found after its card has lost its controls, gained text, or been found and edited', async () => {
  const { fakePlatform, sendCard, buildDestination } = await createTestAdapter();
  const sinceMs = Date.now();
  const findMessage = (card, key: string, adapter = fakePlatform.createAdapter()) =>
    adapter.findSentMessage(buildDestination(), card, key, sinceMs);
  const { messageId } = await sendCard(buildDueCard('stretch'), buildDestination(), 'first');
  const restartedAdapter = fakePlatform.createAdapter();
  expect(await findMessage(helloCard, 'first', restartedAdapter)).toBe(messageId);
  await restartedAdapter.edit(buildDestination(), messageId, buildDueCard('stretch again'));
  expect(await findMessage(buildDueCard('stretch again'), 'first')).toBe(messageId);

  const plain = await sendCard(helloCard, buildDestination(), 'second');
  const longer = { ...helloCard, blocks: [...helloCard.blocks, { kind: 'markdown', text: 'Enjoy.' }] };
  expect(await findMessage(longer, 'second')).toBe(plain.messageId);
  expect(await findMessage(buildDueCard('hello there'), 'third')).toBeNull();
});

test('the same text from an earlier send, another send or a user does not match', async () => {
  const { fakePlatform, adapter, sendCard, buildDestination, requester } = await createTestAdapter();
  const dm = buildDestination(fakePlatform.getDmChannelId(requester));
  const sinceMs = Date.now();
  await sendCard(helloCard, dm, 'other');
  expect(await fakePlatform.createAdapter().findSentMessage(dm, helloCard, 'mine', Date.now() + 1)).toBeNull();
  await fakePlatform.sendMessage(requester, 'hello');
  expect(await adapter.findSentMessage(dm, helloCard, 'mine', sinceMs)).toBeNull();
});

test('the sixth message to a channel is rate-limited without a request, and other channels are unaffected', async () => {
  const { fakePlatform, sendCard, buildDestination, random } = await createTestAdapter({ enforceRateLimits: true });
  for (let index = 0; index < 5; index++) await sendCard(helloCard);
  expect(await sendCard(helloCard)).toMatchObject({ outcome: 'retry', cause: 'rate-limit', scope: 'channel' });
  expect((await sendCard(helloCard, buildDestination(random))).outcome).toBe('sent');
  expect(fakePlatform.calls.map(({ status }) => status)).toEqual(Array(6).fill(200));
});

test('the global rate limit has the scope `workspace`', async () => {
  const { fakePlatform, sendCard, buildDestination } = await createTestAdapter({ enforceRateLimits: true });
  const channels = Array.from({ length: 120 }, (_, index) => fakePlatform.addChannel(`room-${index}`));
  const results = await Promise.all(channels.map((channel) => sendCard(helloCard, buildDestination(channel))));
  const limitedResults = results.filter(({ outcome }) => outcome !== 'sent');
  expect(new Set(limitedResults.map(({ cause, scope }) => `${cause} ${scope}`))).toEqual(
    new Set(['rate-limit workspace']),
  );
  expect(fakePlatform.botMessages).toHaveLength(results.length - limitedResults.length);
});

test.each([
  [[10003, 10004, 10013], 404, 'rejected', 'destination'],
  [[50001, 50013, 50007, 50278, 50083, 160005, 999999], 403, 'rejected', 'destination'],
  [[50035, 50006, 160002, 200000, 240000], 400, 'rejected', 'content'],
  [[40003, 20016, 20028], 400, 'retry', 'rate-limit'],
  [[40333], 403, 'retry', 'outage'],
  [[0], 502, 'unknown', undefined],
])('codes %j with HTTP %i are %s (%s)', async (codes, status, outcome, cause) => {
  const { fakePlatform, sendCard } = await createTestAdapter();
  for (const code of codes) {
    fakePlatform.failNextSends({ status, code });
    const result = await sendCard(helloCard);
    expect([code, result.outcome, result.cause]).toEqual([code, outcome, cause]);
  }
  expect(fakePlatform.calls).toHaveLength(codes.length);
});

test("a proxy's error page and a refused connection are outages", async () => {
  const proxy = await startLoopbackServer((_request, _body, response) =>
    response.writeHead(403, { connection: 'close' }).end('<h1>No</h1>'),
  );
  onTestFinished(proxy.close);
  const { adapter, sendCard, requester } = await createTestAdapter({}, { apiUrl: `${proxy.url}/api` });
  expect(await sendCard(helloCard)).toMatchObject({ outcome: 'retry', cause: 'outage' });
  await expect(adapter.fetchProfile(requester)).rejects.toThrow();
  await proxy.close();
  expect(await sendCard(helloCard)).toMatchObject({ outcome: 'retry', cause: 'outage' });
});

test('sends with a revoked token are throttled to avoid an IP ban, and recover when it is restored', async () => {
  const { fakePlatform, sendCard } = await createTestAdapter({ isTokenRevoked: true });
  for (let index = 0; index < 300; index++) expect((await sendCard(helloCard)).cause).toBe('credentials');
  expect(fakePlatform.calls.length).toBeLessThan(50);
  fakePlatform.isTokenRevoked = false;
  await expect.poll(async () => (await sendCard(helloCard)).outcome).toBe('sent');
});
