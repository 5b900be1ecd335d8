import { randomUUID } from 'node:crypto';
import type { AdapterEventHandler } from '../../src/chat/adapter.ts';
import type { InteractionResponse } from '../../src/chat/inbound.ts';
import { DEFAULT_LOCALE } from '../../src/chat/locale.ts';
import { formatMessage } from '../../src/messages/format.ts';
import type { CardPrinter, PrintedCard } from './card-printer.ts';
import { type PromptIo, runForm } from './forms.ts';
import { buildLocation } from './inbound.ts';

interface InteractionContext extends PromptIo {
  cardPrinter: CardPrinter;
  handler: AdapterEventHandler;
  localUserId: string;
}

/** Without an exact match, `/done` matches `/done 1`, `/done 2` and so on. */
function findMatchingButtons(command: string, { actionsByCommand }: PrintedCard): [command: string, action: string][] {
  const exactAction = actionsByCommand.get(command);
  return exactAction === undefined
    ? [...actionsByCommand].filter(([candidate]) => candidate.startsWith(`${command} `))
    : [[command, exactAction]];
}

/** Activates the button for `command` on the newest card that has one, then prints the response or runs its form. */
export async function handleButtonCommand(command: string, context: InteractionContext): Promise<void> {
  const { cardPrinter, handler, screen, localUserId } = context;
  const card = cardPrinter.findNewestCard((candidate) => findMatchingButtons(command, candidate).length > 0);
  const [match, secondMatch] = card ? findMatchingButtons(command, card) : [];
  if (!card || !match)
    return void screen.print([formatMessage(DEFAULT_LOCALE, 'terminal.button.not_found', { command })]);
  if (secondMatch)
    return void screen.print([formatMessage(DEFAULT_LOCALE, 'terminal.button.ambiguous', { command: match[0] })]);

  const origin = {
    platform: 'terminal',
    actor: localUserId,
    surface: card.surface,
    location: buildLocation(localUserId),
  } as const;
  const printResponse = async (response: InteractionResponse) => {
    if (response.kind === 'replace') cardPrinter.removeCard(card.id);
    if ('card' in response) await cardPrinter.printCard(randomUUID(), response.card, { isEphemeral: true });
  };
  const response = await handler.handleInteraction({ ...origin, kind: 'button', action: match[1] });
  if (response.kind !== 'form') return printResponse(response);
  await runForm(response.form, context, async (values) => {
    const submitResponse = await handler.handleInteraction({
      ...origin,
      kind: 'submit',
      action: response.form.action,
      values,
    });
    await printResponse(submitResponse);
    return submitResponse.kind === 'invalid' ? submitResponse : null;
  });
}
