import { describe, expect, it } from 'vitest';
import { decodeOrigin } from '../../../../adapters/slack/responses.ts';
import type { Card, Form } from '../../../../src/chat/card.ts';
import type { InteractionResponse } from '../../../../src/chat/inbound.ts';
import { buildDestination, buildLineCard, startTestAdapter } from './harness.ts';

const doneButton = { label: 'Done', action: 'done:1' };
const controlsCard: Card = {
  blocks: [
    {
      kind: 'controls',
      controls: [doneButton, { label: 'Snooze', options: [{ label: '1 hour', action: 'snooze:1' }] }],
    },
    {
      kind: 'item',
      number: 2,
      spans: ['tea'],
      note: [],
      actions: [
        { label: 'Edit', action: 'edit:2' },
        { label: 'Drop', action: 'drop:2' },
      ],
    },
  ],
  pings: [],
};
const form: Form = {
  title: 'Edit',
  submitLabel: 'Save',
  action: 'save:1',
  fields: [
    { kind: 'text', name: 'what', label: 'What', value: 'tea', hint: 'Your words', maxLength: 4000 },
    { kind: 'date', name: 'day', label: 'Day', value: '2027-03-01' },
    { kind: 'time', name: 'clock', label: 'Time', optional: true },
    { kind: 'choice', name: 'repeat', label: 'Repeat', value: 'no', options: [{ label: 'Never', value: 'no' }] },
  ],
};

async function startWithPostedCard(options?: { http?: true }) {
  const context = await startTestAdapter(options);
  const sentMessage = await context.slack.sendMessage(context.requester, 'hi', { channel: context.general });
  await context.adapter.send(buildDestination(sentMessage.channel, sentMessage.thread), controlsCard, 'k');
  return { ...context, sentMessage, message: context.slack.botMessages[0] };
}

async function startWithHomeTab() {
  const context = await startTestAdapter();
  context.responses.push({ kind: 'replace', card: controlsCard });
  return { ...context, home: await context.slack.openHome(context.requester) };
}

describe.each([
  ['Socket Mode', {}],
  ['signed HTTP', { http: true as const }],
])('over %s', (_, mode) => {
  it('emits interactions for buttons, menus and overflow menus, except from an external user', async () => {
    const { slack, interactions, sentMessage, message, requester, externalUser, general } =
      await startWithPostedCard(mode);
    await slack.pressButton(externalUser, message, 'Done');
    for (const label of ['Done', '1 hour', 'Drop']) await slack.pressButton(requester, message, label);
    const expectedOrigin = {
      surface: { kind: 'message', id: message.id },
      location: { channel: general, thread: sentMessage.id },
    };
    expect(interactions).toMatchObject(
      ['done:1', 'snooze:1', 'drop:2'].map((action) => ({ action, actor: requester, ...expectedOrigin })),
    );
  });

  it('opens a form, shows its validation error, and responds to its submission at the origin', async () => {
    const { slack, interactions, responses, sentMessage, message, requester } = await startWithPostedCard(mode);
    responses.push({ kind: 'form', form }, { kind: 'invalid', field: 'day', reason: 'That has passed.' });
    responses.push({ kind: 'private', card: buildLineCard('Saved') });
    const openForm = await slack.pressButton(requester, message, 'Edit');
    expect(await openForm?.submit({})).toBe('That has passed.');
    expect(await openForm?.submit({ clock: '09:30' })).toBeNull();
    expect(interactions[1].values).toEqual({ what: 'tea', day: '2027-03-01', repeat: 'no' });
    const { surface, location } = interactions[0];
    expect(interactions[2]).toMatchObject({
      kind: 'submit',
      action: 'save:1',
      values: { clock: '09:30' },
      surface,
      location,
    });
    expect(slack.botMessages).toMatchObject([
      { editCount: 0 },
      { text: 'Saved', ephemeralUserId: requester, thread: sentMessage.id },
    ]);
  });
});

it('decodes the metadata of a form that was opened by the first release', () => {
  const destination = { platform: 'slack', workspace: 'T1', channel: 'D1', thread: null };
  const surface = { kind: 'message', id: '1.2' };
  const metadata = JSON.stringify({ surface, place: { ...destination, direct: true }, responseUrl: 'url' });
  expect(decodeOrigin(metadata)).toEqual({
    surface,
    location: { ...destination, isDirectMessage: true },
    responseUrl: 'url',
  });
});

it('never replaces a regular message with an interaction response', async () => {
  const { slack, responses, message, requester } = await startWithPostedCard();
  responses.push({ kind: 'replace', card: buildLineCard('Only yours') });
  await slack.pressButton(requester, message, 'Done');
  expect(slack.botMessages).toMatchObject([{ editCount: 0 }, { text: 'Only yours', ephemeralUserId: requester }]);
});

it('responds to a message shortcut in a DM between two users, and replaces that response in place', async () => {
  const { slack, interactions, responses, requester, otherUser } = await startTestAdapter();
  const channel = slack.addDmBetween(requester, otherUser);
  const sentMessage = await slack.sendMessage(otherUser, `lunch, ${slack.formatMention(requester)}?`, { channel });
  responses.push({ kind: 'private', card: controlsCard }, { kind: 'replace', card: buildLineCard('Set') });
  await slack.runMessageShortcut(requester, sentMessage);
  await slack.pressButton(requester, slack.botMessages[0], '1 hour');
  expect(interactions).toMatchObject([
    {
      kind: 'message_shortcut',
      message: { id: sentMessage.id, text: 'lunch, @requester?', author: { name: 'otherUser' } },
      location: { isDirectMessage: false },
    },
    { kind: 'button', surface: { kind: 'private' }, location: { channel, isDirectMessage: false } },
  ]);
  expect(slack.botMessages).toMatchObject([{ text: 'Set', ephemeralUserId: requester, thread: null, editCount: 1 }]);
});

it('acknowledges before the timeout if the response is slow, and still sends the response', async () => {
  const { slack, responses, message, requester } = await startWithPostedCard();
  let resolveResponse = (_: InteractionResponse) => {};
  responses.push(
    { kind: 'form', form },
    new Promise((resolve) => {
      resolveResponse = resolve;
    }),
  );
  const openForm = await slack.pressButton(requester, message, 'Edit');
  expect(await openForm?.submit({})).toBeNull();
  resolveResponse({ kind: 'invalid', field: 'day', reason: 'That has passed.' });
  expect(await slack.waitFor(/That has passed/)).toMatchObject({ ephemeralUserId: requester });
});

it('tells the user if a form cannot be opened', async () => {
  const { slack, responses, message, requester } = await startWithPostedCard();
  slack.failCalls('views.open', { error: 'expired_trigger_id' });
  responses.push({ kind: 'form', form });
  expect(await slack.pressButton(requester, message, 'Edit')).toBeNull();
  expect(slack.botMessages[1]).toMatchObject({
    text: expect.stringContaining('try again'),
    ephemeralUserId: requester,
  });
});

it('responds to a form whose response URL has expired', async () => {
  const { slack, responses, message, requester } = await startWithPostedCard();
  responses.push({ kind: 'form', form }, { kind: 'private', card: buildLineCard('Saved') });
  const openForm = await slack.pressButton(requester, message, 'Edit');
  slack.expireResponseUrls();
  await openForm?.submit({});
  expect(slack.botMessages[1]).toMatchObject({ text: 'Saved', ephemeralUserId: requester });
});

it('responds in the DM when a user opens it', async () => {
  const { slack, interactions, responses, requester } = await startTestAdapter();
  responses.push({ kind: 'private', card: buildLineCard('Welcome') });
  slack.openMessages(requester);
  expect(await slack.waitFor(/Welcome/)).toMatchObject({ channel: slack.getDmChannelId(requester) });
  expect(interactions).toMatchObject([
    { kind: 'app_opened', location: { channel: slack.getDmChannelId(requester), isDirectMessage: true } },
  ]);
});

describe('Home', () => {
  it('is updated by the response to a form that was opened from it', async () => {
    const { slack, interactions, responses, home, requester } = await startWithHomeTab();
    responses.push({ kind: 'form', form }, { kind: 'replace', card: buildLineCard('Nothing due') });
    await (await slack.pressButton(requester, home, 'Edit'))?.submit({});
    const fromHome = { surface: { kind: 'home' }, location: null };
    expect(interactions).toMatchObject([{ kind: 'app_opened', location: null }, fromHome, fromHome]);
    expect(home.text).toBe('Nothing due');
  });

  it('shows an ephemeral response in a modal, whose controls work', async () => {
    const { slack, responses, home, requester } = await startWithHomeTab();
    responses.push(
      { kind: 'private', card: controlsCard },
      { kind: 'form', form },
      { kind: 'replace', card: buildLineCard('Saved') },
    );
    await slack.pressButton(requester, home, 'Done');
    await (await slack.pressButton(requester, slack.botMessages[0], 'Edit'))?.submit({});
    expect(slack.botMessages).toMatchObject([{ text: 'Saved', ephemeralUserId: requester, editCount: 1 }]);
    expect(home.editCount).toBe(0);
  });

  it('uses one block per item, and shows the first hundred', async () => {
    const { adapter, home, requester } = await startWithHomeTab();
    await adapter.publishHomeTab?.(requester, { blocks: Array(120).fill(controlsCard.blocks[1]), pings: [] });
    expect(home.text.split('\n')).toEqual(Array(100).fill('tea'));
  });
});
