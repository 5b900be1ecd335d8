import { expect, onTestFinished } from 'vitest';
import type { AdapterEventHandler } from '../../../../src/chat/adapter.ts';
import type { Card, Span } from '../../../../src/chat/card.ts';
import type { InteractionResponse } from '../../../../src/chat/inbound.ts';
import type { Destination } from '../../../../src/chat/location.ts';
import { startFakeSlack } from '../../../fakes/slack/platform.ts';
import { TEAM_ID } from '../../../fakes/slack/workspace.ts';

export const buildLineCard = (...spans: Span[]): Card => ({ blocks: [{ kind: 'line', spans }], pings: [] });

export function buildDestination(channel: string, thread: string | null = null): Destination {
  return { platform: 'slack', workspace: TEAM_ID, channel, thread };
}

/** Starts a fake Slack for one test, which fails if any request was malformed. */
export async function startCheckedFakeSlack(options?: Parameters<typeof startFakeSlack>[0]) {
  const slack = await startFakeSlack(options);
  onTestFinished(async () => {
    await slack.close();
    expect(slack.violations).toEqual([]);
  });
  return slack;
}

/** Starts an adapter whose handler records its calls, and returns the elements of `responses` in order. */
export async function startTestAdapter(
  options?: Parameters<typeof startFakeSlack>[0],
  adapterOptions?: { pingTimeoutMs: number },
) {
  const slack = await startCheckedFakeSlack(options);
  const receivedEvents: any[] = [];
  const interactions: any[] = [];
  const responses: (InteractionResponse | Promise<InteractionResponse>)[] = [];
  const handler: AdapterEventHandler = {
    receiveEvent: async (event) => void receivedEvents.push(event),
    async handleInteraction(interaction) {
      interactions.push(interaction);
      return responses.shift() ?? { kind: 'none' };
    },
    listCatchUpCursors: async () => [],
  };
  const adapter = slack.createAdapter(adapterOptions);
  await adapter.start(handler);
  onTestFinished(() => adapter.stop());
  const waitUntilIdle = () => expect.poll(slack.countUnacknowledgedEvents).toBe(0);
  const listCalls = (method: string) => slack.calls.filter((call) => call.method === method);
  return {
    slack,
    adapter,
    handler,
    receivedEvents,
    interactions,
    responses,
    waitUntilIdle: waitUntilIdle,
    listCalls,
    ...slack.users,
    ...slack.channels,
  };
}
