import type { EvalScript } from '../case.ts';

export const times: Record<string, EvalScript> = {
  'bare-hour': {
    message: 'remind me at 4 to pick up the dry cleaning',
    stored: [{ text: 'dry cleaning', at: ['2027-03-10 16:00'] }],
  },
  'bare-hour-morning': {
    message: "breakfast with the auditors is tomorrow, give me a shout at 7 so I'm not late",
    stored: [{ text: 'breakfast|auditors', at: ['2027-03-11 07:00'] }],
  },
  typos: {
    message: 'remnd me tmorrow at 3pm to snd the invoice',
    stored: [{ text: 'invoice', at: ['2027-03-11 15:00'] }],
  },
  'implied-request': {
    message: "The bread needs three quarters of an hour and I'll definitely forget it",
    stored: [{ text: 'bread', at: ['2027-03-10 11:00'] }],
  },
  'before-an-event': {
    message: 'My train leaves at 6:10pm on Friday. Warn me 90 minutes ahead.',
    stored: [{ text: 'train', at: ['2027-03-12 16:40'] }],
  },
  'days-before-a-date': {
    message: 'The lease runs out on 4 May. I want a heads-up ten days before that.',
    stored: [{ text: 'lease', at: ['2027-04-24 09:00'] }],
  },
  'self-correction': {
    message: 'remind me Thursday, no wait, Friday at 11am to order toner',
    stored: [{ text: 'toner', at: ['2027-03-12 11:00'] }],
  },
  'other-zone': {
    message: "The webinar starts at 3pm on 18 March for the folks in London. Ping me when it's starting.",
    stored: [{ text: 'webinar', at: ['2027-03-18 11:00'] }],
  },
  'hours-over-clock-change': {
    message: 'The resin takes a full 120 hours to cure from now. Tell me when it is ready.',
    stored: [{ text: 'resin', at: ['2027-03-15 11:15'] }],
  },
  'days-over-clock-change': {
    message: 'Same time of day as now, but six days on, I need to check on the seedlings',
    stored: [{ text: 'seedlings', at: ['2027-03-16 10:15'] }],
  },
  'after-midnight': {
    now: '2027-03-11 00:40',
    message: 'off to bed. remind me tomorrow at 10am to email the landlord',
    stored: [{ text: 'landlord', at: ['2027-03-11 10:00'] }],
  },
  'next-year': {
    message: "Just this once, don't let me miss Noor's birthday: tell me on the day, the 2nd of February",
    stored: [{ text: 'Noor birthday', at: ['2028-02-02 09:00'] }],
  },
  'time-in-the-text': {
    message: 'At noon tomorrow I should tell the caterer that we moved from 6pm to 7:30pm',
    stored: [{ text: 'caterer 7:30', at: ['2027-03-11 12:00'] }],
  },
  'three-at-once': {
    message: 'Three things: bins out tonight, vet tomorrow at 8:30am, and the tax form on Monday afternoon.',
    stored: [
      { text: 'bins', at: ['2027-03-10 20:00'] },
      { text: 'vet', at: ['2027-03-11 08:30'] },
      { text: 'tax', at: ['2027-03-15 14:00'] },
    ],
  },
  'working-days': {
    message: 'The bank said to allow four business days, so have me chase the refund then, at 2pm',
    stored: [{ text: 'refund', at: ['2027-03-16 14:00'] }],
  },
};
