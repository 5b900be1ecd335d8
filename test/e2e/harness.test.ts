import { expect, test } from 'vitest';
import { createHangingReply } from '../fakes/claude.ts';
import { overrideAdapterMethods, startTestApp } from '../harness/app.ts';

// Assertions that nothing was posted rely on these: a hung worker posts nothing either, so the wait has to fail.

test('waiting for messages rejects while a turn hangs', async () => {
  const nudge = await startTestApp({ idleTimeoutMs: 100 });
  nudge.claude.script(createHangingReply());
  await expect(nudge.collectMessagesDuring(() => nudge.sendMessage('ponder this'))).rejects.toThrow(
    /inbox still has 1 unfinished/,
  );
});

test('waiting for messages rejects while a send hangs', async () => {
  const nudge = await startTestApp({ idleTimeoutMs: 100 });
  const sendStarted = Promise.withResolvers<void>();
  await overrideAdapterMethods(nudge, () => ({ send: () => new Promise(() => sendStarted.resolve()) }));
  await nudge.sendMessage('help');
  await sendStarted.promise;
  await nudge.engine.drain(15_000, ['inbox']);
  await expect(nudge.advanceClockTo('2027-01-06T15:15:01Z')).rejects.toThrow(/outbox still has 1 unfinished/);
});
