import { z } from 'zod';
import { createTextResult, defineTool } from '../src/agent/tool.ts';
import { isDomainError } from '../src/lib/errors.ts';
import { formatInstantForModel, formatIsoInstant } from '../src/time/format.ts';
import { validateZone } from '../src/users/preferences.ts';

export const getCurrentDatetimeTool = defineTool({
  name: 'get_current_datetime',
  description: "The present date and time. Each message already gives the speaker's, so use this for another zone.",
  readOnly: true,
  input: z.strictObject({ time_zone: z.string().optional().describe('IANA name') }),
  run({ time_zone }, { request: { user, nowMs } }) {
    const zone = validateZone(time_zone ?? user.zone ?? 'UTC');
    return isDomainError(zone)
      ? zone
      : createTextResult(`${formatIsoInstant(nowMs, zone)}, which is ${formatInstantForModel(nowMs, zone)}`);
  },
});
