import { describe, expect, test } from 'vitest';
import { buildButton, buildControls, buildLine, buildTestCard } from '../harness.ts';
import { ALL_PLATFORMS, HELLO_CARD, MULTI_USER_PLATFORMS, startAdapter } from './harness.ts';

describe.each(ALL_PLATFORMS)('%s', (platform) => {
  const card = buildTestCard(
    buildLine('stretch'),
    buildControls(buildButton('Done', 'done:1'), {
      label: 'Snooze',
      options: [buildButton('20 minutes', 'snooze:1:20')],
    }),
    { kind: 'item', number: 2, spans: ['water'], note: ['daily'], actions: [buildButton('Pause', 'pause:2')] },
  );
  const fields = [
    { kind: 'text', name: 'text', label: 'What', value: 'stretch', maxLength: 100 },
    { kind: 'date', name: 'date', label: 'Date', value: '2027-01-07' },
    { kind: 'time', name: 'time', label: 'Time', optional: true },
  ];
  const formResponse = {
    kind: 'form',
    form: { title: 'Edit reminder', submitLabel: 'Save', action: 'save:1', fields },
  };

  test.each([
    ['Done', 'done:1'],
    ['20 minutes', 'snooze:1:20'],
    ['Pause', 'pause:2'],
  ])('the control %s emits an interaction with its action', async (label, action) => {
    const { fakePlatform, handler, requester, dm, postCard } = await startAdapter(platform);
    const message = await postCard(card);
    expect(await fakePlatform.pressButton(requester, message, label)).toBeNull();
    await expect
      .poll(() => handler.interactions)
      .toMatchObject([
        {
          kind: 'button',
          platform,
          actor: requester,
          action,
          surface: { kind: 'message', id: message.id },
          location: { channel: dm.channel },
        },
      ]);
    expect(fakePlatform.botMessages).toHaveLength(1);
  });

  test('an ephemeral response is visible only to the actor, and can be replaced', async () => {
    const { fakePlatform, handler, requester, postCard } = await startAdapter(platform);
    handler.responses.push(
      { kind: 'private', card: buildTestCard(buildLine('page one'), buildControls(buildButton('Next'))) },
      { kind: 'replace', card: buildTestCard(buildLine('page two')) },
    );
    await fakePlatform.pressButton(requester, await postCard(card), 'Done');
    const first = await fakePlatform.waitFor(/page one/);
    expect(first.ephemeralUserId).toBe(requester);
    await fakePlatform.pressButton(requester, first, 'Next');
    expect((await fakePlatform.waitFor(/page two/)).ephemeralUserId).toBe(requester);
    expect(handler.interactions[1]).toMatchObject({ action: 'next', surface: { kind: 'private' } });
  });

  test('a form shows its values, and returns them with the surface that opened it', async () => {
    const { fakePlatform, handler, requester, postCard } = await startAdapter(platform);
    handler.responses.push(formResponse, { kind: 'private', card: buildTestCard(buildLine('saved')) });
    const message = await postCard(card);
    const openForm = await fakePlatform.pressButton(requester, message, 'Done');
    expect(openForm).toMatchObject({ title: 'Edit reminder', values: { text: 'stretch', date: '2027-01-07' } });
    expect(await openForm.submit({ text: 'run <3 & rest', date: '2027-01-08' })).toBeNull();
    expect((await fakePlatform.waitFor(/saved/)).ephemeralUserId).toBe(requester);
    const submission = handler.interactions[1];
    expect(submission).toMatchObject({
      kind: 'submit',
      action: 'save:1',
      surface: { kind: 'message', id: message.id },
    });
    expect(submission.values).toEqual({ text: 'run <3 & rest', date: '2027-01-08' });
  });

  test('a validation error is shown to the user', async () => {
    const { fakePlatform, handler, requester, postCard } = await startAdapter(platform);
    handler.responses.push(formResponse, { kind: 'invalid', field: 'date', reason: 'That day has passed' });
    const openForm = await fakePlatform.pressButton(requester, await postCard(card), 'Done');
    expect(await openForm.submit({ text: 'run', date: '2020-01-01' })).toContain('That day has passed');
  });
});

describe.each(MULTI_USER_PLATFORMS)('%s', (platform) => {
  test('the reply to a slash command is ephemeral', async () => {
    const { fakePlatform, handler, requester, sendCard } = await startAdapter(platform);
    const pendingCommand = fakePlatform.runSlashCommand(requester, 'list', fakePlatform.channels.general);
    await expect.poll(() => handler.events).toMatchObject([{ kind: 'command', actor: requester, segments: ['list'] }]);
    expect(await sendCard(HELLO_CARD, handler.events[0].location)).toMatchObject({ outcome: 'sent' });
    await pendingCommand;
    expect((await fakePlatform.waitFor(/hello/)).ephemeralUserId).toBe(requester);
  });

  test('the message shortcut emits an interaction with the message', async () => {
    const { fakePlatform, handler, requester, buildChannelOptions } = await startAdapter(platform);
    const sentMessage = await fakePlatform.sendMessage(fakePlatform.users.otherUser, 'the report is due', {
      ...buildChannelOptions(),
      mention: false,
    });
    handler.responses.push({ kind: 'private', card: buildTestCard(buildLine('When?')) });
    await fakePlatform.runMessageShortcut(requester, sentMessage);
    expect((await fakePlatform.waitFor(/When\?/)).ephemeralUserId).toBe(requester);
    expect(handler.interactions).toMatchObject([
      { kind: 'message_shortcut', actor: requester, message: { id: sentMessage.id, text: 'the report is due' } },
    ]);
  });
});
