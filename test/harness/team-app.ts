import { type PLATFORMS, startTestApp } from './app.ts';

/** Starts the app, and returns its fake users and channels with functions that call one tool through Claude. */
export async function startTeamApp(platform: (typeof PLATFORMS)[number], env: Record<string, string> = {}) {
  const nudge = await startTestApp({ platform, env });
  const { fakePlatform } = nudge;

  async function callTool(name: string, input: object, messageOptions = {}) {
    const { results, card, cards } = await nudge.runScriptedToolCalls(
      'please sort this out',
      [[name, input]],
      messageOptions,
    );
    return { result: results[0], card, cards };
  }

  return {
    nudge,
    fakePlatform,
    callTool,
    /** By default the reminder is "pay rent", due at 16:00 UTC. */
    setReminder: (input: object, messageOptions = {}) =>
      callTool('set_reminder', { text: 'pay rent', in: 'PT45M', ...input }, messageOptions),
    collectPingsAt: async (iso: string) => (await nudge.advanceClockTo(iso)).flatMap(({ pings }) => pings),
    ...fakePlatform.users,
    ...fakePlatform.channels,
  };
}
