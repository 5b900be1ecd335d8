import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  canFitInMessage as canFitInDiscord,
  renderMessage as renderDiscord,
} from '../../../adapters/discord/render.ts';
import { canFitInMessage as canFitInSlack, renderMessage as renderSlack } from '../../../adapters/slack/render.ts';
import { splitCard } from '../../../src/chat/split.ts';
import { isolateBidiText, renderPlainText, truncateText } from '../../../src/chat/text.ts';
import { parseMessage } from '../../../src/grammar/parse-message.ts';
import { validateText } from '../../../src/reminders/validation.ts';
import { GRAPHEME_CLUSTERS, stripBidiIsolates, toVisualOrder, UNICODE_SAMPLES } from '../../harness/unicode-samples.ts';

const createArrayArbitrary = (elements: string[], maxLength = 30) =>
  fc.array(fc.constantFrom(...elements), { minLength: 1, maxLength, size: 'max' });
const buildCard = (...blocks) => ({ blocks, pings: [] });
const buildLineCard = (text: string) => buildCard({ kind: 'line', spans: [text] });

test('truncation keeps as many whole graphemes as fit', async () => {
  await fc.assert(
    fc.property(createArrayArbitrary(GRAPHEME_CLUSTERS), fc.integer({ min: 1, max: 120 }), (clusters, length) => {
      const candidates = [...clusters.map((_, count) => `${clusters.slice(0, count).join('')}…`), clusters.join('')];
      expect(truncateText(clusters.join(''), length)).toBe(
        candidates.findLast((candidate) => candidate.length <= length),
      );
    }),
  );
});

test('the grammar preserves reminder text in any script', async () => {
  const words = Object.values(UNICODE_SAMPLES)
    .flatMap((text) => text.split(' '))
    // The grammar leaves a task that starts with # to Claude.
    .filter((word) => !word.startsWith('#'));
  const context = { nowMs: Date.parse('2027-01-06T15:15Z'), zone: 'UTC', defaultTime: '09:00', region: null };
  const mark = fc.constantFrom('', '\u200e', '\u200f', '\u061c');
  await fc.assert(
    fc.property(createArrayArbitrary(words, 6), mark, (sample, bidiMark) => {
      // A comma at the very end belongs to the request, and is dropped in English too.
      const text = sample.join(' ').replace(/,$/, '');
      for (const request of [
        `${bidiMark}remind me in ${bidiMark}10 minutes to ${text}`,
        `remind me to ${text} tomorrow at 9am${bidiMark}`,
      ])
        expect(validateText(parseMessage(request, context)?.text ?? 'declined')).toBe(text);
    }),
  );
});

test('isolated text does not reorder adjacent text, whichever bidi controls it contains', async () => {
  const elements = [
    'שלום',
    'مرحبا',
    '٣',
    '12',
    'abc',
    ' ',
    '(',
    '!',
    ...'\u200f\u202b\u202c\u202e\u2066\u2067\u2068\u2069',
  ];
  const [before, after] = ['#7 ', ' · 5 minutes late (1 of 2)'];
  const isOrderPreserved = (text: string) =>
    /^#7 .* · 5 minutes late \(1 of 2\)$/.test(toVisualOrder(before + text + after));
  expect(isOrderPreserved('שלום')).toBe(false);
  await fc.assert(
    fc.property(createArrayArbitrary(elements, 12), (sample) => {
      const text = sample.join('');
      expect(isolateBidiText(text)).toContain(text);
      expect(isOrderPreserved(isolateBidiText(text))).toBe(true);
    }),
    { numRuns: 2000 },
  );
  expect(isolateBidiText('שלום\nplain 给\nمرحبا')).toBe('\u2068שלום\u2069\nplain 给\n\u2068مرحبا\u2069');
});

test('a URL at the end of right-to-left text is unchanged', () => {
  const card = buildLineCard(isolateBidiText('לקרוא https://example.com/a'));
  expect(renderDiscord(card).content).toContain('<https://example.com/a>');
  expect(JSON.stringify(renderSlack(card).blocks)).toContain('"url":"https://example.com/a"');
});

test.each([
  ['Slack', canFitInSlack],
  ['Discord', canFitInDiscord],
])('text too long for a message on %s is split between graphemes, and none is lost', async (_, canFit) => {
  await fc.assert(
    fc.property(createArrayArbitrary(GRAPHEME_CLUSTERS, 5), (clusters) => {
      const text = clusters.join('').repeat(Math.ceil(13_000 / clusters.join('').length));
      const parts = splitCard(buildLineCard(isolateBidiText(text)), canFit).map((part) =>
        stripBidiIsolates(renderPlainText(part, String)),
      );
      expect(parts.length).toBeGreaterThan(1);
      expect(parts.join('')).toBe(text);
      for (const part of parts)
        expect(clusters.reduce((remainder, cluster) => remainder.replaceAll(cluster, ''), part)).toBe('');
    }),
    { numRuns: 15 },
  );
});

test("the adapters' truncation splits no grapheme", () => {
  const family = GRAPHEME_CLUSTERS[0];
  const buildItem = (number) => ({
    kind: 'item',
    number,
    spans: [family.repeat(50)],
    note: [],
    actions: [{ label: family.repeat(20), action: `do ${number}` }],
  });
  const card = buildCard(...Array.from({ length: 10 }, (_, index) => buildItem(index + 1)));
  for (const json of [renderDiscord(card), renderSlack(card)].map((rendered) => JSON.stringify(rendered))) {
    expect(json).toContain(`${family}…`);
    expect(json.replaceAll(family, '')).not.toMatch(/\p{Extended_Pictographic}/u);
  }
});
