import { expect, test } from 'vitest';
import { z } from 'zod';
import { createJsonCodec } from '../../../src/lib/json-codec.ts';

const codec = createJsonCodec('table.column', z.object({ text: z.string(), count: z.number() }));

test('encoding writes only the declared keys, in the order of the schema', () => {
  expect(codec.encode({ count: 1, extra: true, text: 'a' } as any)).toBe('{"text":"a","count":1}');
});

test('a mismatch in either direction names the column and the path, and omits the value', () => {
  const value: any = { text: 'a', count: 'private' };
  const message = /^table\.column does not match its schema: invalid_type at "count"$/;
  expect(() => codec.encode(value)).toThrow(message);
  expect(() => codec.decode(JSON.stringify(value))).toThrow(message);
});
