import type { Tool } from '../src/agent/tool.ts';
import { addDurationToDatetimeTool } from './add-duration-to-datetime.ts';
import { cancelReminderTool } from './cancel-reminder.ts';
import { getCurrentDatetimeTool } from './get-current-datetime.ts';
import { listRemindersTool } from './list-reminders.ts';
import { readMessagesTool } from './read-messages.ts';
import { setPreferencesTool } from './set-preferences.ts';
import { setReminderTool } from './set-reminder.ts';
import { updateReminderTool } from './update-reminder.ts';

/** The order is part of the cached prompt prefix. */
export const tools: Tool[] = [
  getCurrentDatetimeTool,
  addDurationToDatetimeTool,
  setReminderTool,
  listRemindersTool,
  updateReminderTool,
  cancelReminderTool,
  setPreferencesTool,
  readMessagesTool,
];
