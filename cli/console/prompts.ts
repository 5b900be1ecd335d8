import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';

/** Prompts on a terminal, or reads one answer per line from a pipe. An answer is null after the input has ended. */
export function createPrompts() {
  const { stdin: input, stdout } = process;
  // Also off between prompts, so that a token pasted early is not echoed.
  let isEchoing = false;
  let hasEnded = false;
  const echo = new Writable({
    write(chunk, _, done) {
      if (isEchoing) stdout.write(chunk);
      done();
    },
  });
  const output = Object.defineProperty(echo, 'columns', { get: () => stdout.columns });
  const reader = createInterface({
    input,
    output,
    terminal: input.isTTY === true,
    historySize: 0,
    crlfDelay: Infinity,
  });
  const lines = reader[Symbol.asyncIterator]();

  async function ask(question: string, { hidden = false } = {}): Promise<string | null> {
    if (hasEnded) return null;
    const shouldEcho = input.isTTY === true && !hidden;
    reader.setPrompt(`${question} `);
    stdout.write(`${question} `);
    isEchoing = shouldEcho;
    const line = await lines.next();
    isEchoing = false;
    hasEnded = line.done === true;
    if (!shouldEcho || hasEnded) stdout.write('\n');
    return line.done ? null : line.value.trim();
  }

  /** An invalid answer is never printed: it may be a token. */
  async function confirm(question: string, defaultAnswer: boolean): Promise<boolean> {
    for (;;) {
      const answer = await ask(`${question} ${defaultAnswer ? '[Y/n]' : '[y/N]'}`);
      if (!answer) return answer === '' && defaultAnswer;
      if (/^(y|yes|n|no)$/i.test(answer)) return /^y/i.test(answer);
      console.log('Please answer y or n.');
    }
  }

  return { ask, confirm, close: () => reader.close() };
}

export type Prompts = ReturnType<typeof createPrompts>;
