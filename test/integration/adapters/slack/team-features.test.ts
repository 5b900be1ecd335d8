import { expect, onTestFinished, test } from 'vitest';
import { buildTestCard, createRecordingHandler } from '../harness.ts';
import { buildDestination, startTestAdapter } from './harness.ts';

const fileCard = buildTestCard({ kind: 'file', name: 'a.csv', text: 'a,b' });

test('an HTML file is downloaded, but the login page is an error', async () => {
  const { slack, adapter, receivedEvents, waitUntilIdle, requester } = await startTestAdapter();
  await slack.sendMessage(requester, 'this', { files: [{ name: 'a.html', type: 'text/html', data: '<p>hi' }] });
  await waitUntilIdle();
  const [file] = receivedEvents[0].files;
  expect(String(await adapter.downloadFile(file, 100))).toBe('<p>hi');
  slack.scopes.delete('files:read');
  await expect(adapter.downloadFile(file, 100)).rejects.toThrow('login page');
});

test('an upload that fails before it is shared is retryable', async () => {
  const { slack, adapter, general } = await startTestAdapter();
  slack.failCalls('files.getUploadURLExternal', 'lost-response');
  expect(await adapter.send(buildDestination(general), fileCard, 'k')).toMatchObject({
    outcome: 'retry',
    cause: 'outage',
  });
  expect(slack.botMessages).toEqual([]);
});

test('a file for a slash command or a deleted thread is never posted in the channel', async () => {
  const { slack, adapter, receivedEvents, requester, general } = await startTestAdapter();
  await slack.runSlashCommand(requester, 'export', general);
  for (const destination of [receivedEvents[0].location, buildDestination(general, '1.000001')]) {
    expect(await adapter.send(destination, fileCard, 'k')).toMatchObject({ outcome: 'rejected', cause: 'destination' });
  }
  expect(slack.botMessages).toEqual([]);
});

test('the replies to a thread reply are the other messages in its thread, which can also be fetched in full', async () => {
  const { slack, adapter, requester, otherUser, general } = await startTestAdapter();
  const replyTo = await slack.sendMessage(otherUser, 'first', { channel: general, mention: false });
  const question = await slack.sendMessage(requester, 'second', { replyTo, mention: false });
  await slack.sendMessage(otherUser, 'third', { replyTo, mention: false });
  const fetchTexts = async (query) =>
    (await adapter.fetchMessagesSince(buildDestination(general, replyTo.id), { sinceMs: 0, limit: 9, ...query })).map(
      ({ text }) => text,
    );
  expect(await fetchTexts({ parentMessageId: question.id })).toEqual(['third']);
  expect(await fetchTexts({})).toEqual(['first', 'second', 'third']);
  expect(adapter.historyAccessError).toBeNull();
});

test('with two sockets, each event goes to one', async () => {
  const { slack, receivedEvents, waitUntilIdle, requester } = await startTestAdapter();
  const [secondAdapter, handler] = [slack.createAdapter(), createRecordingHandler()];
  await secondAdapter.start(handler);
  onTestFinished(() => secondAdapter.stop());
  for (const text of ['a', 'b', 'c', 'd']) await slack.sendMessage(requester, text);
  await waitUntilIdle();
  expect([slack.countOpenSockets(), receivedEvents.length, handler.events.length]).toEqual([2, 2, 2]);
});
