import { expect, test } from 'vitest';
import { setEnvValues } from '../../../cli/config/env-file.ts';

test.each([
  ['an empty file', '', 'T=new\n'],
  ['no final newline', '# mine\nA=1', '# mine\nA=1\nT=new\n'],
  ['CRLF, appended', 'A=1\r\nB=2', 'A=1\r\nB=2\r\nT=new\r\n'],
  ['CRLF, in place', 'T=\r\nA=1\r\n', 'T=new\r\nA=1\r\n'],
  ['export and a comment', 'export T="o#ld" # why\nA=1', 'export T=new # why\nA=1'],
  ['a comment after nothing', 'T= # why\n', 'T=new # why\n'],
  ['a line that is commented out', '# T=old\n', '# T=old\nT=new\n'],
  ['a longer name', 'TT=1\nAT=2\n', 'TT=1\nAT=2\nT=new\n'],
  ['a name given twice', 'T=a\nT=b\n', 'T=new\nT=new\n'],
  ['the name inside a quoted value', 'KEY="a\nT=inside\nb"\n', 'KEY="a\nT=inside\nb"\nT=new\n'],
  ['a value of several lines', "T='a\nb'\nA=1\n", 'T=new\nA=1\n'],
  ['a BOM', '\xef\xbb\xbfT=old\n', '\xef\xbb\xbfT=new\n'],
  ['bytes that are not UTF-8', '# caf\xe9\nT=old\n', '# caf\xe9\nT=new\n'],
])('setting a value keeps the rest: %s', (_, before, after) => {
  expect(setEnvValues(Buffer.from(before, 'latin1'), { T: 'new' }).toString('latin1')).toBe(after);
});

test('a value is quoted when it has to be', () => {
  expect(String(setEnvValues(Buffer.alloc(0), { T: 'Bot a#$&' }))).toBe("T='Bot a#$&'\n");
});

test('an edit that would not read back is refused', () => {
  expect(() => setEnvValues(Buffer.from('A="x\\"\nT=old\ny"\n'), { T: 'new' })).toThrow(/left as it is/);
});
