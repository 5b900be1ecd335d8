import type Anthropic from '@anthropic-ai/sdk';
import type { AssistantReply } from '../delivery/view.ts';
import { NOTHING_TO_ADD } from './prompt.ts';

const MAX_SOURCES = 8;

/** Splits the text blocks at each web search. Uncited text before a search is only commentary, so it is dropped. */
function splitPassages(content: Anthropic.ContentBlock[]): Anthropic.TextBlock[][] {
  const passages: Anthropic.TextBlock[][] = [[]];
  for (const block of content) {
    if (block.type === 'web_search_tool_result') passages.push([]);
    if (block.type === 'text') passages.at(-1)?.push(block);
  }
  return passages.filter((texts) => texts === passages.at(-1) || texts.some(({ citations }) => citations?.length));
}

/** Returns the text and the web sources of a response, as the user will see them. */
export function extractAssistantReply(content: Anthropic.ContentBlock[]): AssistantReply {
  const passages = splitPassages(content);
  const sourcesByUrl = passages
    .flat()
    .flatMap(({ citations }) => citations ?? [])
    .filter((citation) => citation.type === 'web_search_result_location')
    .filter(({ url }) => /^https?:\/\//.test(url) && URL.canParse(url))
    .map(({ title, url }) => [url, { text: title || new URL(url).host, url }] as const);
  const text = passages
    .map((texts) =>
      texts
        .map(({ text }) => text)
        .join('')
        .trim(),
    )
    .join('\n\n');
  const sources = [...new Map(sourcesByUrl).values()].slice(0, MAX_SOURCES);
  return { text: text.trim(), ...(sources.length > 0 && { sources }) };
}

export const isEmptyReply = ({ text }: AssistantReply) => ['', NOTHING_TO_ADD, `${NOTHING_TO_ADD}.`].includes(text);
