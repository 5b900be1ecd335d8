// Preloaded into a real process. Its URL's `aheadMs`, and then each line on standard input, sets how many milliseconds
// its wall clock is ahead.
import { createInterface } from 'node:readline';
import { shiftClock } from './clock.js';

const clock = shiftClock(Number(new URL(import.meta.url).searchParams.get('aheadMs')));
createInterface({ input: process.stdin }).on('line', (line) => {
  clock.aheadMs = Number(line);
});
