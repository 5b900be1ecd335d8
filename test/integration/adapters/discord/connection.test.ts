import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkToken } from '../../../../adapters/discord/setup.ts';
import { SetupError } from '../../../../src/lib/errors.ts';
import { buildLine, buildTestCard } from '../harness.ts';
import { createTestAdapter, startTestAdapter } from './harness.ts';

/** discord.js reconnects 500 ms after a disconnect. Only waiting longer than that shows that it did not. */
const RECONNECT_WAIT_MS = 800;

test('a rejected token gives an error with the variable and the fix, and `start` can be called again', async () => {
  const { fakePlatform, adapter, handler, sendAndReceiveMessage } = await createTestAdapter({ isTokenRevoked: true });
  const error = await adapter.start(handler).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).toMatch(/DISCORD_TOKEN.*Reset Token/);
  fakePlatform.isTokenRevoked = false;
  await adapter.start(handler);
  expect((await sendAndReceiveMessage('hello')).isAddressedToBot).toBe(true);
});

test('an outage during `start` is not a SetupError', async () => {
  const { adapter, handler } = await createTestAdapter({ isRestDown: true });
  const error = await adapter.start(handler).catch((thrown) => thrown);
  expect(error).not.toBeInstanceOf(SetupError);
  expect(error.message).toContain('Cannot connect to Discord');
});

test('without DISCORD_GUILDS it lists the servers and the line to add', async () => {
  const { fakePlatform, adapter, handler } = await createTestAdapter({}, { guilds: null });
  const error = await adapter.start(handler).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).toContain(`${fakePlatform.guildId}  Home`);
  expect(error.message).toContain(`DISCORD_GUILDS=${fakePlatform.guildId},${fakePlatform.otherGuildId}`);
  expect(fakePlatform.gatewayCounts.connections).toBe(0);
});

test('a token check gives the servers and an invite link with the least permissions', async () => {
  const { fakePlatform } = await createTestAdapter();
  const check = await checkToken(`Bot ${fakePlatform.token}`, fakePlatform.apiUrl);
  expect(check).toMatchObject({ ok: true, servers: [{ name: 'Home' }, { name: 'Elsewhere' }] });
  expect(Object.fromEntries(new URL(check.inviteLink).searchParams)).toEqual({
    client_id: fakePlatform.state.applicationId,
    scope: 'bot applications.commands',
    permissions: '274878008320',
  });
  for (const invalidToken of ['wrong', '', 'two\nlines']) {
    expect(await checkToken(invalidToken, fakePlatform.apiUrl)).toEqual({
      ok: false,
      message: expect.stringContaining('DISCORD_TOKEN'),
    });
  }
});

test('a dead socket is detected, sends continue, and the session resumes with the missed events', async () => {
  const { fakePlatform, adapter, handler, postCard, requester } = await startTestAdapter({ heartbeatMs: 200 });
  fakePlatform.freezeSockets();
  const sentMessage = await fakePlatform.sendMessage(requester, 'into the void');
  await expect.poll(() => adapter.isConnected()).toBe(false);
  await postCard(buildTestCard(buildLine('still sending')));
  await handler.waitForEvent(sentMessage);
  await expect.poll(() => adapter.isConnected()).toBe(true);
  expect(fakePlatform.gatewayCounts.identifies).toBe(1);
});

test('after a rejected resume, missed messages are fetched from history', async () => {
  const { fakePlatform, handler, sendAndReceiveMessage } = await startTestAdapter();
  const { id, location } = await sendAndReceiveMessage('before');
  handler.listCatchUpCursors = async () => [{ location, messageId: id }];
  // discord.js delays an IDENTIFY until five seconds after the previous one, which it measures with `Date.now`.
  const getRealNowMs = Date.now;
  const clockSpy = vi.spyOn(Date, 'now').mockImplementation(() => getRealNowMs() + 5000);
  onTestFinished(() => clockSpy.mockRestore());
  fakePlatform.forgetSessions();
  fakePlatform.dropSockets();
  expect((await sendAndReceiveMessage('meanwhile')).segments).toEqual(['meanwhile']);
  expect(fakePlatform.gatewayCounts).toMatchObject({ identifies: 2, resumes: 0 });
});

test('after a fatal close it is disconnected, logs the fix, and reconnects when the token is valid', async () => {
  const lines = [];
  const { fakePlatform, adapter, sendAndReceiveMessage } = await startTestAdapter(
    {},
    {},
    pino({}, { write: (entry) => lines.push(entry) }),
  );
  fakePlatform.isTokenRevoked = true;
  fakePlatform.dropSockets(4004);
  await expect.poll(() => lines.join()).toContain('DISCORD_TOKEN');
  expect(adapter.isConnected()).toBe(false);
  fakePlatform.isTokenRevoked = false;
  await expect.poll(() => adapter.isConnected()).toBe(true);
  await sendAndReceiveMessage('back');
  expect(fakePlatform.gatewayCounts.identifies).toBe(2);
  expect(lines.join()).not.toContain(fakePlatform.token);
});

test('the last IDENTIFY calls of the daily limit are throttled', async () => {
  const lines = [];
  const { fakePlatform, adapter, handler } = await createTestAdapter(
    { remainingIdentifies: 10 },
    {},
    pino({}, { write: (entry) => lines.push(JSON.parse(entry)) }),
  );
  const starting = adapter.start(handler).catch((error) => error);
  await expect.poll(() => lines).toMatchObject([{ remaining: 10, waitMs: 8_640_000 }]);
  await adapter.stop();
  expect(await starting).toBeInstanceOf(Error);
  expect(fakePlatform.gatewayCounts.connections).toBe(0);
});

test('it does not reconnect if it is stopped during the reconnect delay', async () => {
  const { fakePlatform, adapter } = await startTestAdapter();
  fakePlatform.dropSockets();
  await expect.poll(() => adapter.isConnected()).toBe(false);
  await adapter.stop();
  const { connections } = fakePlatform.gatewayCounts;
  await sleep(RECONNECT_WAIT_MS);
  expect(fakePlatform.gatewayCounts.connections).toBe(connections);
});
