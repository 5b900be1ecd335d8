import { formatMessage } from '../../messages/format.ts';
import { buildDueCard } from '../due-card.ts';
import type { ReminderKindCards } from './kind.ts';

/** Other kinds override what differs from these. */
export const PLAIN_CARDS: ReminderKindCards = {
  formatTitle: (locale, state) => formatMessage(locale, 'confirmation.title', { state }),
  describeKind: () => [],
  loadDetailLines: async () => [],
  formatListLabel: () => null,
  getListButtons: ({ schedule }) => (schedule.kind === 'once' ? [{ name: 'done', verb: 'done' }] : []),
  buildDueCard,
};
