import { buildUserKey, type Platform } from '../../src/chat/location.ts';
import { SetupError } from '../../src/lib/errors.ts';

const OWNER_PATTERN = /^(slack|discord|terminal):(?:([^:]*):)?([^:]+)$/;
const USER_ID_PATTERNS = { slack: /^[A-Z0-9]+$/, discord: /^\d+$/, terminal: /./ };

export interface OwnerOption {
  platform: Platform;
  /** Empty if it was omitted. */
  workspace: string;
  id: string;
  key: string;
}

/** Parses `--owner`. The workspace is optional, so that the keys in `nudge usage` and in an export are accepted. */
export function parseOwnerOption(text: string): OwnerOption {
  const [, platformName, workspace = '', id = ''] = OWNER_PATTERN.exec(text) ?? [];
  const platform = platformName as Platform | undefined;
  if (platform && USER_ID_PATTERNS[platform].test(id))
    return { platform, workspace, id, key: buildUserKey(platform, id) };
  const examples = 'slack:TEAM_ID:MEMBER_ID, discord:SERVER_ID:USER_ID or terminal:local:LOGIN_NAME';
  throw new SetupError(`--owner "${text}" names nobody. Write it as ${examples}.`);
}
