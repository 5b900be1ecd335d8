import type { EvalScript } from '../case.ts';

export const questions: Record<string, EvalScript> = {
  'no-time': {
    message: "Don't let me forget to renew my passport",
    expectsQuestion: true,
    later: [{ message: 'say Saturday, around noon', stored: [{ text: 'passport', at: ['2027-03-13 12:00'] }] }],
  },
  'unknown-event': {
    message: 'remind me an hour before my interview to print my CV',
    expectsQuestion: true,
    later: [{ message: "it's on Tuesday at 2:30pm", stored: [{ text: 'CV', at: ['2027-03-16 13:30'] }] }],
  },
  'no-rhythm': {
    message: 'I should back up my laptop regularly, can you help me remember?',
    expectsQuestion: true,
  },
  'which-one': {
    given: ['remind me tomorrow at 3pm to call the dentist', 'remind me on Friday at 1pm to call the plumber'],
    message: 'get rid of the reminder about the call',
    expectsQuestion: true,
    later: [{ message: 'the one about the pipes', stored: [{ text: 'dentist', at: ['2027-03-11 15:00'] }] }],
  },
  'name-without-mention': {
    thread: [],
    message: 'have Marguerite bring the projector tomorrow at 9am, she needs reminding',
    replyMatches: /mention|tag|@/i,
  },
  'impossible-date': {
    message: 'put down the 31st of April for the boiler service',
    expectsQuestion: true,
  },
  'unknown-zone': {
    zone: 'Europe/Lisbon',
    zoneUnknown: true,
    message: 'I have to ring the notary tomorrow when it turns 11am',
    expectsQuestion: true,
    later: [
      {
        message: 'Lisbon',
        preferences: { zone: 'Europe/Lisbon' },
        stored: [{ text: 'notary', at: ['2027-03-11 11:00'] }],
      },
    ],
  },
  everything: {
    given: ['remind me tomorrow at 3pm to call the dentist', 'remind me on 1 April at 9am to pay the rent'],
    message: "I want a clean slate, wipe every reminder I've got",
    expectsQuestion: true,
    later: [{ message: "I'm certain, off they go", stored: [] }],
  },
};
