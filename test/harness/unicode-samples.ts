import bidiFactory from 'bidi-js';

/** Reminder texts that code which is not Unicode-aware corrupts. */
export const UNICODE_SAMPLES = {
  Arabic: 'اتصل بأمّي، ثم اشترِ ٣ كتب؟',
  'Hebrew with direction marks': '\u200fלהתקשר לאמא (\u200eiPhone\u200f)!\u200f',
  'Persian with ZWNJ': 'می\u200cخواهم کتاب\u200cها را بخرم',
  Devanagari: 'माँ को फ़ोन करें, क्\u200dषमा माँगें।',
  Thai: 'โทรหาแม่ที่น้ำตก',
  CJK: '给妈妈打电话。𠮷野家で待つ',
  'Korean, decomposed': '엄마에게 전화'.normalize('NFD'),
  'emoji sequences': 'hug 👨‍👩‍👧‍👦 👩🏽‍🚀 🇯🇵 ❤️ *️⃣ #️⃣',
  'combining marks': 'cafe\u0301 Vie\u0323\u0302t Z\u0351\u036b\u0343',
};

/** Single graphemes of more than one UTF-16 unit. */
export const GRAPHEME_CLUSTERS = [
  '👨‍👩‍👧‍👦',
  '👩🏽‍🚀',
  '🇯🇵',
  '*️⃣',
  'e\u0323\u0302',
  'माँ',
  'น้ำ',
  'مِّ',
  'שָׁ',
  '𠮷',
  '한'.normalize('NFD'),
];

export const stripBidiIsolates = (text: string) => text.replace(/[\u2066-\u2069]/g, '');

const bidi = bidiFactory();

/** A line from left to right as the Unicode Bidirectional Algorithm lays it out, without the invisible controls. */
export function toVisualOrder(line: string): string {
  return bidi.getReorderedString(line, bidi.getEmbeddingLevels(line, 'ltr')).replace(/\p{Bidi_Control}/gu, '');
}
