import type { Db } from '../../../db/schema.ts';
import type { Card, Span } from '../../chat/card.ts';
import type { Locale } from '../../chat/locale.ts';
import type { DueView } from '../../delivery/view.ts';
import type { ReminderKind } from '../../reminders/kinds/kind.ts';
import type { Reminder } from '../../reminders/reminder.ts';
import type { RenderContext } from '../../reminders/request-context.ts';
import type { ReminderWithOccurrences } from '../../scheduler/notifications.ts';
import type { User } from '../../users/user.ts';
import type { ActionVerb, ButtonName } from '../action.ts';

export type ConfirmationState = 'set' | 'updated' | 'paused' | 'cancelled';

export interface DueCardContext extends ReminderWithOccurrences {
  db: Db;
  view: DueView;
  viewer: RenderContext;
  /** For a card that lists reminders of other kinds. Importing the table would be a cycle. */
  kindCards: ReminderKindCardTable;
}

/** The parts of cards that depend on a reminder's kind. Its behaviour is in `src/reminders/kinds`. */
export interface ReminderKindCards {
  /** The title of the confirmation, such as "Reminder set:". */
  formatTitle(locale: Locale, state: ConfirmationState): string;
  /** Lines that explain the kind, on the confirmation and in the text for the model. */
  describeKind(locale: Locale, reminder: Reminder): Span[][];
  /** Lines at the end of the confirmation that need further rows. */
  loadDetailLines(db: Db, reminder: Reminder, viewer: User): Promise<Span[][]>;
  /** The label that marks the kind in a list, or null for none. */
  formatListLabel(locale: Locale): string | null;
  /** The owner's buttons in a list that precede Edit, Pause and Delete. At most two fit. */
  getListButtons(reminder: Reminder): { name: ButtonName; verb: ActionVerb }[];
  buildDueCard(context: DueCardContext): Promise<Card>;
}

export type ReminderKindCardTable = Record<ReminderKind, ReminderKindCards>;
