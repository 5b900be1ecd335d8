import type { EvalScript } from '../case.ts';

export const tasks: Record<string, EvalScript> = {
  'weekly-summary': {
    thread: [],
    message: "Every Friday at 4pm, post a summary of this channel's week here",
    stored: [
      {
        text: 'summar',
        at: ['2027-03-12 16:00', '2027-03-19 16:00', '2027-03-26 16:00'],
        continues: true,
        task: true,
        to: ['', '#launch'],
        location: '#launch',
      },
    ],
  },
  'only-if-needed': {
    thread: [],
    message: 'Each weekday at 8am, read this channel and tell me only if someone has reported an outage',
    stored: [
      {
        text: 'outage only|nothing|unless|silent',
        at: ['2027-03-11 08:00', '2027-03-12 08:00', '2027-03-15 08:00', '2027-03-16 08:00'],
        continues: true,
        task: true,
      },
    ],
  },
  'fresh-each-time': {
    message: 'Send me a different Italian word with an example sentence every day at noon',
    stored: [
      {
        text: 'Italian',
        at: ['2027-03-10 12:00', '2027-03-11 12:00', '2027-03-12 12:00'],
        continues: true,
        task: true,
      },
    ],
  },
  once: {
    thread: [],
    message: "Tomorrow at 5pm, go through what's been said in this channel and list the open questions for me",
    stored: [{ text: 'question', at: ['2027-03-11 17:00'], task: true }],
  },
  'not-a-task': {
    message: "I'm the one who has to summarise the week for my boss on Fridays at 3pm, and I keep forgetting",
    stored: [{ text: 'summar', at: ['2027-03-12 15:00', '2027-03-19 15:00', '2027-03-26 15:00'], continues: true }],
  },
};
