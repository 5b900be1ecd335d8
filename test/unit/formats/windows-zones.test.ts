import cldr from 'cldr-core/supplemental/windowsZones.json' with { type: 'json' };
import { expect, test } from 'vitest';
import { findWindowsZone } from '../../../src/formats/windows-zones.ts';

const rows = cldr.supplemental.windowsZones.mapTimezones
  .map(({ mapZone }) => mapZone)
  .filter(({ _territory }) => _territory === '001');

// After an upgrade of cldr-core, `vitest run -u` regenerates the table.
test('the table of Windows zones is the one in CLDR', async () => {
  const table = Object.fromEntries(rows.map(({ _other, _type }) => [_other, _type]));
  await expect(`${JSON.stringify(table, null, 2)}\n`).toMatchFileSnapshot('../../../src/formats/windows-zones.json');
});

test('every Windows name is a zone that Node knows', () => {
  expect(rows.filter(({ _other }) => findWindowsZone(_other.toUpperCase()) === null)).toEqual([]);
});
