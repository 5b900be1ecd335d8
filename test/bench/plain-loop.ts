import Anthropic from '@anthropic-ai/sdk';
import { SYSTEM_PROMPT } from '../../src/agent/prompt.ts';
import { tools } from '../../tools/index.ts';

const REQUEST = {
  model: 'claude-haiku-5-5',
  max_tokens: 1024,
  system: SYSTEM_PROMPT,
  tools: tools.map(({ name, description, inputSchema }) => ({ name, description, input_schema: inputSchema })),
};

/**
 * A minimal tool loop with Nudge's prompt and tools: it stores nothing, has no history, and its tools return
 * immediately. Resolves with Claude's replies.
 */
export function createPlainLoop(env: { ANTHROPIC_API_KEY: string; ANTHROPIC_BASE_URL: string }) {
  const client = new Anthropic({ apiKey: env.ANTHROPIC_API_KEY, authToken: null, baseURL: env.ANTHROPIC_BASE_URL });
  return async (text: string) => {
    const messages: any[] = [{ role: 'user', content: text }];
    const replies: Anthropic.Message[] = [];
    for (;;) {
      const reply = await client.messages.create({ ...REQUEST, messages });
      replies.push(reply);
      const toolUses = reply.content.filter((block) => block.type === 'tool_use');
      if (toolUses.length === 0) return replies;
      const results = toolUses.map(({ id }) => ({ type: 'tool_result', tool_use_id: id, content: 'Done.' }));
      messages.push({ role: 'assistant', content: reply.content }, { role: 'user', content: results });
    }
  };
}
