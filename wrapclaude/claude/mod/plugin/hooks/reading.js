// Reading the session for wrapclaude: its size, its steps, its cache and its subagents.

import { compactionVariables, countDownRepeats, isOn, restoreCompactionPoint } from "./compaction.js"
import { queue, send } from "./link.js"
import { MAIN, state } from "./state.js"

const SLOW_STEP_MS = 150
const LONG_REPLY_CHARS = 20_000
const AFTER_COMPACTION_MS = 300
const AGENTS_EVERY_MS = 3000
const CACHE_EVERY_MS = 60_000
export const answeredCalls = new Set() // in this step
let stepBegan = 0
let lastRowRead, measuring, cacheTimer, agentsTimer, lapsedAt

export async function reportSession($, started) {
  state.session = started.id
  const sending = send($, "session", { ...started, byUser: state.isUsersLoad, root: await $.session.root() })
  state.isHolding = started.source === "resume" || started.source === "fork"
  if (!state.isHolding) await sending // a long transcript is read while the user looks at it
  // After a compaction the limits are as they were, and a request is waiting to go.
  $.clock.after(started.source === "compact" ? AFTER_COMPACTION_MS : 0, () => refresh($))
}

// Beneath the guard no event says that a session has started, so its id is looked at whenever it may have changed.
export async function followSession($) {
  const id = state.address && state.isGuarded && (await $.session.id())
  if (!id || id === state.session) return
  const [{ transcriptPath }, cwd, rows] = await Promise.all([
    $.session.info(), $.session.cwd(), $.session.messages({ last: 20 }).catch(() => []),
  ])
  const source = rows.some(row => row.role === "assistant") ? "resume" : "startup"
  if (id !== state.session) await reportSession($, { id, transcript: transcriptPath, cwd, source })
}

export function beginTurn($) {
  cacheTimer?.cancel()
  state.wantsMeasure = true
  state.isOvertaken = false
  state.commandAnsweredAt = 0
  answeredCalls.clear()
  $.clock.after(20, () => (state.isGuarded ? refresh($) : measureIfWanted($)))
}

// The size of the last request, and the rows of the reply to it.
export async function readStep($) {
  const [{ context }, sinceLastRead] = await Promise.all([
    $.session.usage(), lastRowRead && $.session.messages({ after: lastRowRead }),
  ])
  // The last row is no longer there after a compaction, a rewind or a new session.
  const rows = Array.isArray(sinceLastRead) ? sinceLastRead : await $.session.messages({ last: 200 })
  lastRowRead = rows.at(-1)?.uuid ?? lastRowRead
  const reply = []
  for (const { role, uuid, text, toolUses, toolResults } of rows.toReversed()) {
    if (role === "assistant") {
      const calls = toolUses.map(use => ({ id: use.tool_use_id, name: use.tool, input: use.input }))
      reply.unshift({ uuid, text, calls })
    } else if (reply.length && !toolResults?.some(result => answeredCalls.has(result.tool_use_id))) break
  }
  return { tokens: context.tokens, reply }
}

export async function readUsage($) {
  const { context } = await $.session.usage({ breakdown: "summary" })
  return { tokens: context.tokens, output: context.breakdown.apiUsage?.output_tokens }
}

// Also whether the step is quiet: however dense its text, it cannot have reached a threshold.
export async function endStep($) {
  const [step] = await Promise.all([readStep($), restoreCompactionPoint($).then(() => measureIfWanted($))])
  // Asking for the reply's size takes 5 ms. That is worth it for a long reply, whose estimate could be far off, and for
  // thinking, which shows only as an empty row, near red or after a slow step.
  const replyChars = JSON.stringify(step.reply).length
  const hasThought = step.reply.some(row => !row.text && !row.calls.length)
  if (replyChars > LONG_REPLY_CHARS || (hasThought && (state.isNearRed || Date.now() - stepBegan > SLOW_STEP_MS))) {
    step.output = (await readUsage($)).output
  }
  const mostTokens = step.tokens + (step.output ?? 0) + (state.enteredChars + replyChars) * state.greeted.densest
  answeredCalls.clear()
  state.enteredChars = 0
  state.isCopying = false
  countDownRepeats(MAIN)
  stepBegan = Date.now()
  return { step, isQuiet: step.tokens > 0 && mostTokens < state.quietBelow }
}

// In print mode there is nothing to measure until the first prompt, so a failure is tried again.
export function measureIfWanted($) {
  if (state.wantsMeasure && !state.lowered) {
    state.wantsMeasure = false
    measuring = measure($).catch(() => (state.wantsMeasure = true))
  }
  return measuring
}

export function measureWhileTheRequestIsOut($) {
  if (state.wantsMeasure) $.clock.after(20, () => measureIfWanted($))
}

async function measure($) {
  const [{ context }, agents, surfaces, variables, { dataRules }] = await Promise.all([
    $.session.usage({ breakdown: "summary" }), $.agent.list(), $.session.surfaces(), compactionVariables($),
    $.session.info(),
  ])
  if (state.lowered) throw new Error("the threshold is ours for now")
  const { model, categories, totalTokens, autoCompactThreshold } = context.breakdown
  queue("measured", {
    window: context.window, tokens: context.tokens, model, categories, totalTokens, autoCompactThreshold,
    percentOverride: variables.percent, isOffByVariable: isOn(variables.autoIsOff) && !isOn(variables.allIsOff),
    isOffOutright: isOn(variables.allIsOff), dataRules,
    isHolding: state.isHolding, surfaces,
    agents: agents.map(({ id, kind, status, description, tokenCount, contextWindowSize }) => ({
      id, kind, status, name: description, tokens: state.agentsJustHandedOff.has(id) ? 0 : tokenCount,
      window: contextWindowSize,
    })),
  })
  if (agents.some(agent => agent.status === "running")) watchAgents($)
  state.isHolding = false
  state.quietBelow = 0 // until wrapclaude has seen these limits
}

export async function refresh($) {
  state.wantsMeasure = true
  await measureIfWanted($)
  await send($, "refreshed")
}

// A timer stands still while a laptop sleeps, so this looks every minute, and at each prompt.
export async function watchCache($) {
  cacheTimer?.cancel()
  const { promptCache } = await $.session.usage()
  if (promptCache?.expiresAt === undefined || promptCache.expiresAt === lapsedAt) return
  const left = promptCache.expiresAt - (await $.clock.now())
  if (left <= 0) {
    lapsedAt = promptCache.expiresAt
    await send($, "lapsed")
  } else if (state.isInteractive) {
    cacheTimer = $.clock.after(Math.min(left + 100, CACHE_EVERY_MS), () => watchCache($))
  }
}

// No event says how full a subagent is, so while there are any, they are asked about.
export function watchAgents($) {
  agentsTimer?.cancel()
  if (state.isInteractive) agentsTimer = $.clock.after(AGENTS_EVERY_MS, () => refresh($))
}
