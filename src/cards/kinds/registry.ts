import { AGENDA_CARDS } from './agenda.ts';
import type { ReminderKindCardTable } from './kind.ts';
import { PLAIN_CARDS } from './plain.ts';
import { TASK_CARDS } from './task.ts';

export const REMINDER_KIND_CARDS: ReminderKindCardTable = {
  plain: PLAIN_CARDS,
  agenda: AGENDA_CARDS,
  task: TASK_CARDS,
};
