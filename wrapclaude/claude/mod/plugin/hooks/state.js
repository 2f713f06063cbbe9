// What the mod's parts share.

import { launch } from "./launch.js" // written by claude/setup.py

export const MAIN = "" // in the place of a subagent's id

export const state = {
  // The link
  address: undefined, // while there is nobody to talk to
  greeted: {}, // the answer to hello
  seesGuard: false,
  isGuarded: launch.prints && launch.expectsGuard, // it works as if beneath one
  isInteractive: false,

  // What wrapclaude last said
  allowance: 0, // characters that may enter the context without being weighed
  quietBelow: 0, // tokens. The end of a step that leaves fewer decides nothing.
  wantsMeasure: true,
  isNearRed: false,
  fallback: undefined, // the prompt for when the link is lost

  // The session
  firstSession: undefined, // the id of the one that this mod was loaded in
  session: undefined, // and of the one that it has last reported
  isBusy: false, // with a turn, a compaction or the start of a session
  isUsersLoad: false, // their /clear or /resume is under way, so the session that starts is not ours
  enteredChars: 0, // in the rows since the last step ended
  isHolding: false, // a conversation was resumed or rewound, and its size is not known yet

  // A handoff
  lowered: undefined, // the user's own variables, while ours make Claude Code compact before its next request
  hasAskedToCompact: false, // between turns, and that compaction has not begun yet
  isCopying: false, // the messages that were kept are being appended again
  agentsJustHandedOff: new Set(), // until one replies, Claude Code gives the size that it had before
  title: undefined, // for the new session, at its first prompt
  ownPrompt: undefined, // the line that carries the work on
  commandAnsweredAt: 0, // the time, unless a turn has begun since
  isOvertaken: false, // the user has cleared, resumed or rewound, so the work that we stopped is gone
}
