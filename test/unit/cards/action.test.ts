import { expect, test } from 'vitest';
import { type Action, createQuickTimeButtons, decodeAction, encodeAction } from '../../../src/cards/action.ts';

const scheduledAt = 1_799_248_500_000;

test.each<[string, Action]>([
  ['done.7.1799248500.', { verb: 'done', id: 7, scheduledAt }],
  ['later.7.1799248500.', { verb: 'snoozeForm', id: 7, scheduledAt }],
  ['soon.3..2', { verb: 'quickSchedule', id: 3, optionIndex: 2 }],
  ['when.3..', { verb: 'scheduleForm', id: 3 }],
  ['zone.3..', { verb: 'zoneForm', id: 3 }],
  ['skip.7..0', { verb: 'skipRotationSlot', id: 7, revision: 0 }],
  ['mine...', { verb: 'privateList' }],
  ['show....home.0.today..', { verb: 'showList', listView: { kind: 'home', page: 0, filter: { section: 'today' } } }],
  [
    'undo.7..4.list.1..2027-01-06.2027-01-08.bWlsaw',
    {
      verb: 'undo',
      id: 7,
      revision: 4,
      listView: { kind: 'list', page: 1, filter: { from: '2027-01-06', to: '2027-01-08', search: 'milk' } },
    },
  ],
])('the posted action id %s keeps its meaning', (actionId, action) => {
  expect(encodeAction(action)).toBe(actionId);
  expect(decodeAction(actionId)).toMatchObject(action);
});

test.each(['', 'snoozeForm.7..', 'constructor.7..', 'done.x..', 'done.-1..', 'show....tab.0...'])(
  'the action id "%s" is rejected',
  (actionId) => {
    expect(decodeAction(actionId)).toBeNull();
  },
);

test('a search that does not fit in an action id is dropped', () => {
  const listView = { kind: 'list', page: 0, filter: { search: 'x'.repeat(80) } } as const;
  expect(encodeAction({ verb: 'showList', listView })).toBe('show....list.0...');
});

test('each quick time keeps the index that posted buttons hold', () => {
  expect(createQuickTimeButtons('en', { verb: 'quickSchedule', id: 3 }).slice(0, 4)).toEqual([
    { label: '20 minutes', action: 'soon.3..0' },
    { label: '1 hour', action: 'soon.3..1' },
    { label: 'Tomorrow', action: 'soon.3..2' },
    { label: 'Next week', action: 'soon.3..3' },
  ]);
});
