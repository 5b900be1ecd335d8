export const attachFile = (data: string | Uint8Array, name = 'list.csv') => ({
  files: [{ name, type: 'text/csv', data }],
});

export const attachArchive = (archive: object) => ({
  files: [{ name: 'reminders.json', type: 'application/json', data: JSON.stringify(archive) }],
});

/** Requests the JSON export of `userId`, and parses it. */
export async function exportArchive(nudge, userId = nudge.fakePlatform.users.requester) {
  return JSON.parse((await nudge.sendAndAwaitReply('export', { userId })).files[0].text);
}

/** Sends a file and confirms it. Resolves with the preview's text from before the confirmation. */
export async function importAndConfirm(
  nudge,
  file: object,
  userId = nudge.fakePlatform.users.requester,
): Promise<string> {
  const preview = await nudge.sendAndAwaitReply('', { ...file, userId });
  const { text } = preview;
  await nudge.pressButton(preview, 'Import', userId);
  return text;
}
