import { expect, test } from 'vitest';
import { startTestApp } from '../harness/app.ts';

test('the Home tab has four sections, handles item buttons and refreshes', async () => {
  const nudge = await startTestApp();
  const { fakePlatform } = nudge;
  const waitForHomeText = (pattern: RegExp) => expect.poll(() => home.text).toMatch(pattern);
  const home = await fakePlatform.openHome(fakePlatform.users.requester);
  expect(home.text).toContain('You have no reminders.');
  for (const request of [
    'in 5 minutes to stretch',
    'at 5pm to leave',
    'on Friday at 9am to pack',
    'every Monday at 9am to plan',
  ]) {
    await nudge.sendAndAwaitReply(`remind me ${request}`);
  }
  await nudge.advanceClockTo('2027-01-06T15:21:00Z');
  await waitForHomeText(/Overdue.*stretch.*Today.*leave.*Upcoming.*pack.*Repeating.*plan/s);

  await nudge.pressListItemButton(home, 'Done', 0, /stretch/);
  await waitForHomeText(/You have 3 reminders/);
  await nudge.pressListItemButton(home, 'Pause', 0, /plan/);
  await waitForHomeText(/plan.*Paused/s);
  await nudge.pressListItemButton(home, 'Delete', 0, /pack/);
  await waitForHomeText(/Deleted: pack/);
  await nudge.pressButton(home, 'Undo');
  await waitForHomeText(/Upcoming.*pack/s);
});

test("the Home tab's forms set a reminder and change settings", async () => {
  const nudge = await startTestApp();
  const home = await nudge.fakePlatform.openHome(nudge.fakePlatform.users.requester);
  expect(await nudge.submitForm(home, 'Settings', { zone: 'Narnia' })).toContain("don't know that place");
  expect(await nudge.submitForm(home, 'Settings', { zone: 'Tokyo', defaultTime: '08:30' })).toBeNull();
  expect(
    await nudge.submitForm(home, 'New reminder', {
      text: 'pay rent',
      date: '2027-01-31',
      time: '08:30',
      repeat: 'Every month',
    }),
  ).toBeNull();
  await expect.poll(() => home.text).toMatch(/pay rent.*2027-01-30T23:30:00Z/s);
  await nudge.advanceClockTo('2027-01-30T23:30:00Z');
  expect(await nudge.listReminders()).toMatchObject([{ due: '2027-02-27T23:30:00Z' }]);
});

test('the New reminder form defaults to a future time', async () => {
  const nudge = await startTestApp();
  const home = await nudge.fakePlatform.openHome(nudge.fakePlatform.users.requester);
  expect(await nudge.submitForm(home, 'New reminder', { text: 'stretch' })).toBeNull();
  expect(await nudge.listReminders()).toMatchObject([{ due: '2027-01-06T16:00:00Z' }]);
});

test('the Home tab paginates 1,000 reminders', async () => {
  const nudge = await startTestApp();
  await nudge.sendAndAwaitReply('remind me on Friday at 9am to pack');
  await nudge.duplicateFirstReminder(999);
  const home = await nudge.fakePlatform.openHome(nudge.fakePlatform.users.requester);
  expect(home.text).toContain('You have 1,000 reminders.');
  await nudge.pressButton(home, 'Show all 1000');
  await expect.poll(() => home.text).toContain('Page 1 of 25');
  await nudge.pressButton(home, 'Next');
  await expect.poll(() => home.text).toContain('Page 2 of 25');
  expect(home.text.match(/pack/g)).toHaveLength(40);
});
