// The events that settings hooks also get. An organisation's guard keeps all of them from a mod.

import { countDownRepeats, handovers } from "./compaction.js"
import { greetOnce, queue, send, sendUnhurried } from "./link.js"
import { endStep, measureWhileTheRequestIsOut, refresh, reportSession } from "./reading.js"
import { MAIN, state } from "./state.js"

export async function sessionStarted($, e, next) {
  await greetOnce($)
  const given = (e.agent_id || !state.isUsersLoad) && handovers.get(e.agent_id ?? MAIN)
  handovers.delete(e.agent_id ?? MAIN)
  if (state.address && !e.agent_id) {
    state.title = undefined
    await reportSession($, { id: e.session_id, transcript: e.transcript_path, cwd: e.cwd, source: e.source })
    if (e.prompt_cache_likely_expired) void send($, "lapsed")
  }
  const theirs = await next(e)
  return given ? { ...theirs, additionalContext: [given, ...(theirs.additionalContext ?? [])] } : theirs
}

export async function promptChecked($, e, next) {
  // The line that carries work on is no prompt of the user's, so their hooks have no say in it.
  const theirs = e.prompt === state.ownPrompt ? {} : await next(e)
  const sessionTitle = state.title
  state.title = undefined
  return sessionTitle ? { sessionTitle, ...theirs } : theirs
}

export async function batchEnded($, e, next) {
  const theirs = await next(e)
  if (e.agent_id) {
    countDownRepeats(e.agent_id)
    state.agentsJustHandedOff.delete(e.agent_id)
  }
  if (e.agent_id || !state.address) return theirs
  const isEnding = Boolean(theirs.preventContinuation || blocks(theirs))
  const { step, isQuiet } = await endStep($)
  if (isQuiet && state.address) {
    sendUnhurried($, "batch", { cwd: e.cwd, isEnding, isQuiet, step })
    return theirs
  }
  const { stop, context = [] } = await send($, "batch", { cwd: e.cwd, isEnding, step })
  measureWhileTheRequestIsOut($)
  return withContext(stop ? { ...theirs, preventContinuation: true, stopReason: stop } : theirs, context)
}

export async function answered($, e, next) {
  const theirs = await next(e)
  if (!state.address) return theirs
  const { step } = await endStep($)
  const { context = [] } = await send($, "answered", { step })
  return withContext(theirs, context)
}

export function failed($, e, next) {
  if (!e.agent_id) queue("failed", { kind: e.error, error: `${e.last_assistant_message} ${e.error_details}` })
  return next(e)
}

export function modelSwitched($, e, next) {
  $.clock.after(0, () => refresh($))
  return next(e)
}

// A hook that blocks need give no reason.
export const blocks = result => result.block !== undefined

function withContext(result, context) {
  if (!context.length) return result
  return { ...result, additionalContext: [...(result.additionalContext ?? []), ...context] }
}
