import type { EvalScript } from '../case.ts';

export const repeats: Record<string, EvalScript> = {
  fortnightly: {
    message: 'Payroll is every other Friday, beginning with the 19th. Poke me at 10am on those days.',
    stored: [
      {
        text: 'payroll',
        at: ['2027-03-19 10:00', '2027-04-02 10:00', '2027-04-16 10:00', '2027-04-30 10:00'],
        continues: true,
      },
    ],
  },
  'all-but-one-weekday': {
    message: 'I log my hours at 5:30pm on weekdays, though never on Wednesdays. Keep me honest.',
    stored: [
      {
        text: 'hours',
        at: [
          '2027-03-11 17:30',
          '2027-03-12 17:30',
          '2027-03-15 17:30',
          '2027-03-16 17:30',
          '2027-03-18 17:30',
          '2027-03-19 17:30',
        ],
        continues: true,
      },
    ],
  },
  'twice-a-day': {
    message: 'Antibiotics at 8am and 8pm, six doses in all, the first one tonight',
    stored: [
      {
        text: 'antibiotic',
        at: [
          '2027-03-10 20:00',
          '2027-03-11 08:00',
          '2027-03-11 20:00',
          '2027-03-12 08:00',
          '2027-03-12 20:00',
          '2027-03-13 08:00',
        ],
      },
    ],
  },
  'until-a-date': {
    message: 'Physio exercises each evening, with Sunday being the last time',
    stored: [
      {
        text: 'physio',
        at: ['2027-03-10 18:00', '2027-03-11 18:00', '2027-03-12 18:00', '2027-03-13 18:00', '2027-03-14 18:00'],
      },
    ],
  },
  'first-and-third': {
    message: 'Book club meets on the first and third Tuesdays of the month; a nudge at noon on those days would help',
    stored: [
      {
        text: 'book club',
        at: [
          '2027-03-16 12:00',
          '2027-04-06 12:00',
          '2027-04-20 12:00',
          '2027-05-04 12:00',
          '2027-05-18 12:00',
          '2027-06-01 12:00',
        ],
        continues: true,
      },
    ],
  },
  'month-end': {
    message: "Whenever it's the final day of a month, tell me to read the gas meter",
    stored: [
      {
        text: 'meter',
        at: ['2027-03-31 09:00', '2027-04-30 09:00', '2027-05-31 09:00', '2027-06-30 09:00'],
        continues: true,
      },
    ],
  },
  'last-working-day': {
    message: 'Expenses have to be in by the last working day of each month, so prod me at 3pm that day',
    stored: [
      {
        text: 'expenses',
        at: ['2027-03-31 15:00', '2027-04-30 15:00', '2027-05-28 15:00', '2027-06-30 15:00', '2027-07-30 15:00'],
        continues: true,
      },
    ],
  },
  quarterly: {
    message: 'VAT return: the 7th of April, July, October and January, year in, year out',
    stored: [
      {
        text: 'VAT',
        at: ['2027-04-07 09:00', '2027-07-07 09:00', '2027-10-07 09:00', '2028-01-07 09:00', '2028-04-07 09:00'],
        continues: true,
      },
    ],
  },
  'daily-window': {
    message: 'I sit too much. From tomorrow, get me to stand up every two hours between 10am and 4pm, weekdays only.',
    stored: [
      {
        text: 'stand',
        at: [
          '2027-03-11 10:00',
          '2027-03-11 12:00',
          '2027-03-11 14:00',
          '2027-03-11 16:00',
          '2027-03-12 10:00',
          '2027-03-12 12:00',
          '2027-03-12 14:00',
          '2027-03-12 16:00',
          '2027-03-15 10:00',
        ],
        continues: true,
      },
    ],
  },
  'with-a-gap': {
    message: "Mondays at 7pm are choir, so remind me then, but there's none on the 22nd or the 29th",
    stored: [{ text: 'choir', at: ['2027-03-15 19:00', '2027-04-05 19:00', '2027-04-12 19:00'], continues: true }],
  },
  'other-zone': {
    message: 'The Berlin office has its sync on Thursdays at 3pm their time. Tell me as it starts, each week.',
    stored: [
      {
        text: 'sync',
        at: ['2027-03-11 09:00', '2027-03-18 10:00', '2027-03-25 10:00', '2027-04-01 09:00'],
        continues: true,
      },
    ],
  },
  'not-a-repeat': {
    message: 'Tomorrow at 1pm I need to cancel the gym plan that bills me every month',
    stored: [{ text: 'gym', at: ['2027-03-11 13:00'] }],
  },
};
