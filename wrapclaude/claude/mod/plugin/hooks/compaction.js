// Replacing the context: making Claude Code compact, and answering in the place of its summariser.

import { blocks } from "./classic.js"
import { expectCarried } from "./drawing.js"
import { send, sendAtOnce } from "./link.js"
import { MAIN, state } from "./state.js"

// These three are by agent.
const compactions = new Map() // that are under way
export const handovers = new Map() // what the next context is given at its SessionStart
const repeats = new Map() // attachments that the next context was given ahead of Claude Code's

export const isOn = variable => /^(1|true|yes|on)$/i.test(variable ?? "")

// The names have to be literals, since Claude Code reads a mod's source to see which variables it uses.
export async function compactionVariables($) {
  const [percent, window, autoIsOff, allIsOff] = await Promise.all([
    $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"), $.env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW"),
    $.env.get("DISABLE_AUTO_COMPACT"), $.env.get("DISABLE_COMPACT"),
  ])
  return { percent, window, autoIsOff, allIsOff }
}

function setCompactionVariables($, { percent, window, autoIsOff }) {
  return Promise.all([
    $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", percent), $.env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", window),
    $.env.set("DISABLE_AUTO_COMPACT", autoIsOff),
  ])
}

// Without a window, some models compact only after a refusal.
export async function lowerCompactionPoint($, { percent, window }) {
  state.lowered ??= await compactionVariables($)
  await setCompactionVariables($, { percent, window: state.lowered.window ?? window })
}

export async function restoreCompactionPoint($) {
  if (!state.lowered) return
  await setCompactionVariables($, state.lowered)
  state.lowered = undefined
}

// The user's PreCompact hooks run only inside Claude Code's own compaction. So that is begun, and once they have let
// it pass, our own PreCompact hook asks wrapclaude, and ends it if the answer takes its place.
export async function compact($, e, next) {
  const agent = e.agentId ?? MAIN
  if (agent && state.lowered && e.trigger === "auto") return { skip: "the threshold was lowered for the main loop" }
  if (!state.address) return next(e)
  const instructions = [e.instructions, state.greeted.instructions].filter(Boolean).join("\n\n")
  const instructed = agent ? e : { ...e, instructions }
  if (e.trigger === "precompute") {
    const { skip } = await send($, "compact", { trigger: e.trigger })
    return skip ? { skip } : next(instructed)
  }
  // Blocking a /compact would leave "compaction blocked" on the screen. So ours is begun on a single message, which
  // Claude Code gives up on without a word, after its hooks.
  const isOnlyForHooks = state.hasAskedToCompact && e.trigger === "manual"
  if (isOnlyForHooks) state.hasAskedToCompact = false
  if (isOnlyForHooks && state.isOvertaken) return { skip: "the conversation has changed" } // while ours was queued
  const isUnwanted = !agent && isOn(state.lowered?.autoIsOff)
  const current = { agent, trigger: e.trigger, context: e.messages, isUnwanted, isOnlyForHooks }
  compactions.set(agent, current)
  if (!agent) await restoreCompactionPoint($)
  const begun = isOnlyForHooks ? { ...instructed, messages: e.messages.slice(0, 1) } : instructed
  const [theirs] = await Promise.allSettled([next(begun)])
  compactions.delete(agent)
  // It may have given up before its hooks, or another plugin may have answered it.
  const isSummarised = theirs.value?.messages && !isOnlyForHooks
  const answer = current.answer ?? (isSummarised ? {} : await askAbout($, current))
  if (answer.skip) return { skip: answer.skip }
  if (!answer.messages && isOnlyForHooks && !theirs.value?.skip) return next(instructed)
  if (!answer.messages) return theirs.value ?? Promise.reject(theirs.reason)
  handovers.set(agent, answer.attached)
  expectRepeats(agent, answer.repeats)
  if (agent) {
    state.agentsJustHandedOff.add(agent)
  } else {
    state.isCopying = true
    expectCarried(answer.messages.length)
  }
  return { messages: answer.messages.map(kept => built(kept, e.messages)) }
}

export async function beforeCompaction($, e, next) {
  const theirs = await next(e)
  const current = compactions.get(e.agent_id ?? MAIN)
  if (!current) return theirs
  if (blocks(theirs)) {
    current.answer = {}
    if (!current.agent) await send($, "blocked")
    return theirs
  }
  current.answer = await askAbout($, current)
  const { messages, skip } = current.answer
  const mustEnd = (messages || skip || current.isUnwanted) && !current.isOnlyForHooks
  return mustEnd ? { ...theirs, block: "wrapclaude is handing off" } : theirs
}

function askAbout($, { agent, trigger, context }) {
  const outlines = context.map(({ role, text, toolUses, toolResults = [] }) => ({
    role,
    text: text.slice(0, 4000),
    calls: toolUses.map(use => ({ id: use.tool_use_id, name: use.tool })),
    results: toolResults.map(result => result.tool_use_id),
  }))
  const fields = { agent, trigger, context: outlines }
  return agent ? sendAtOnce($, "compact", fields) : send($, "compact", fields)
}

function built({ role, text = "", call, resultOf, whole }, context) {
  if (whole !== undefined) return context[whole]
  if (resultOf) return { role, text: "", toolUses: [], toolResults: [{ tool_use_id: resultOf, text, isError: false }] }
  return { role, text, toolUses: call ? [{ tool_use_id: call.id, tool: call.name, input: call.input }] : [] }
}

// Claude Code sends them with the second request, or at the latest with the third.
export function expectRepeats(agent, text = "") {
  repeats.set(agent, { lines: new Set(text.split("\n")), steps: 2 })
}

export function countDownRepeats(agent) {
  if (repeats.has(agent) && --repeats.get(agent).steps <= 0) repeats.delete(agent)
}

export function withoutRepeats($, e, next) {
  const given = repeats.get(e.agentId ?? MAIN)?.lines
  const isRepeat = given && e.text.trim().split("\n").every(line => given.has(line))
  return isRepeat ? { text: null } : next(e)
}
