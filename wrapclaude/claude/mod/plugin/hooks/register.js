// The mod forwards events to wrapclaude and carries out its orders. Thresholds and wording are all on the Python side.
//
// Each subscription slows every step that raises it. So there is none to turn.step or to the model's own rows: the
// reply is read once, when its step is over.
//
// An organisation's guard keeps some events from this mod. It then does what it still can, and claude/guarded.py has
// hooks do the rest.

import { answered, batchEnded, failed, modelSwitched, promptChecked, sessionStarted } from "./classic.js"
import { beforeCompaction, compact, restoreCompactionPoint, withoutRepeats } from "./compaction.js"
import {
  answerOffer, drawBand, drawLastAnswer, drawNotice, expectDuration, expectOutput, forgetCarried, hideCarried,
  hideCarriedDuration, shortenCarriedOutput,
} from "./drawing.js"
import { launch } from "./launch.js"
import { greet, greetOnce, send, sendAtOnce } from "./link.js"
import { noteDialog, submit } from "./orders.js"
import { beginTurn, followSession, measureIfWanted, readUsage, refresh, watchAgents, watchCache } from "./reading.js"
import { forwardRow, weighRow } from "./rows.js"
import { state } from "./state.js"

const DOORS = ["tool-result", "tool-message", "prompt", "command", "delivery", "note", "hook-context", "queue"]
const GUARDED_DOORS = ["tool-result", "tool-message", "prompt", "delivery", "queue"]
const GUARD = /sec-default/

export function register(on) {
  // Claude Code tells the model of every hook that the guard skips, so beneath it those are not even registered.
  function subscribe() {
    if (state.isGuarded) {
      on("session.append", { door: GUARDED_DOORS, message: { role: "user" } }, weighRow)
      return
    }
    on("session.append", { door: DOORS, message: { role: "user" } }, forwardRow)
    // The count of tokens left is attached to every step, and is too small to matter.
    const worthHearing = /^(?!total_tokens_reminder$)/
    on("session.append", { door: "attachment", message: { role: "user", name: worthHearing } }, forwardRow)
    on("prompt.attachment", { type: worthHearing, origin: { kind: "engine" } }, withoutRepeats)
    on("session.compact", compact)
    on("classic.SessionStart", sessionStarted)
    on("classic.UserPromptSubmit", promptChecked)
    on("classic.PostToolBatch", batchEnded)
    on("classic.Stop", answered)
    on("classic.StopFailure", failed)
    on("classic.PreCompact", beforeCompaction)
    on("classic.PostModelSwitch", modelSwitched)
  }

  // A subscription that is made later puts a line of its own into stream-json, so print mode goes by what is expected.
  if (launch.prints) subscribe()

  on("engine.create", ($, e, next) => {
    state.seesGuard ||= e.plugins.some(name => GUARD.test(name))
    state.isGuarded ||= state.seesGuard
    return next(e)
  })

  on("session.start", async ($, e, next) => {
    state.isInteractive = e.isInteractive
    await greetOnce($)
    if (state.address && !launch.prints) subscribe()
    if (state.address && state.isInteractive) {
      on("ui.key", { component: "Prompt", key: ["ctrl+x g", "ctrl+x n"] }, answerOffer)
      on("ui.render", { component: ["UserMessage", "AssistantMessage"] }, hideCarried)
      on("ui.render", { component: "TurnDuration" }, hideCarriedDuration)
      on("ui.render", { component: "CommandOutput" }, shortenCarriedOutput)
      on("ui.render", { component: ["ToolUse", "ToolResult"], requestId: /^toolu_wrapclaude_/ }, hideCarried)
      on("ui.render", { component: "Placed", props: { plugin: "wrapclaude" } }, drawLastAnswer)
      on("ui.render", { plugin: "wrapclaude", component: "notice" }, drawNotice)
      on("ui.render", { component: "AbovePrompt" }, drawBand)
    }
    return next(e)
  })

  on("session.load", async ($, e, next) => {
    if (next.origin?.plugin === "wrapclaude") return next(e) // our own loads come here too, now and then
    const wasOvertaken = state.isOvertaken
    if (e.id) state.isOvertaken = true
    state.isUsersLoad = true
    const loaded = await next(e).finally(() => followSession($)).finally(() => (state.isUsersLoad = false))
    if (loaded.skip) state.isOvertaken = wasOvertaken
    if (!loaded.skip) forgetCarried()
    const isRewind = e.id && e.messages && !loaded.skip
    if (isRewind) {
      state.isHolding = true
      void refresh($)
    }
    return loaded
  })

  on("session.state", async ($, e, next) => {
    state.isBusy = e.status === "busy"
    noteDialog(e.status === "waiting")
    await send($, "state", { status: e.status })
    return next(e)
  })

  on("session.end", async ($, e, next) => {
    state.isOvertaken = true
    await restoreCompactionPoint($)
    await send($, "end", { reason: e.reason })
    return next(e)
  })

  on("prompt.submit", async ($, e, next) => {
    // Ours can have waited in the queue behind a /rewind.
    if (state.isOvertaken && e.text === state.ownPrompt) return { drop: "the work that it carries on was rewound" }
    state.isOvertaken = false
    await followSession($)
    if (state.isHolding) await measureIfWanted($)
    if (!e.turnId && state.address) await watchCache($).catch(() => {})
    const { context = [] } = await send($, "prompt", { text: e.text, origin: e.origin })
    const submitted = await next(context.length ? { ...e, context: [...(e.context ?? []), ...context] } : e)
    if (submitted.drop && !e.turnId) await restoreCompactionPoint($)
    return submitted
  })

  on("turn.start", async ($, e, next) => {
    if (e.agentId) {
      watchAgents($)
      return next(e)
    }
    if (state.address && !state.session && !state.isGuarded) {
      state.seesGuard = state.isGuarded = true // some other guard has kept the session's start from us
      await greet($).catch(() => {})
    }
    beginTurn($)
    void send($, "turn")
    return next(e)
  })

  on("turn.complete", async ($, e, next) => {
    const result = await next(e)
    if (e.agentId) {
      state.wantsMeasure = true // for the list of agents
      return result
    }
    await restoreCompactionPoint($)
    state.isCopying = false
    expectDuration()
    // An error that Claude Code raised itself, without asking the API, is only in the conversation.
    const [last] = e.reason === "error" ? await $.session.messages({ last: 1 }) : []
    const error = last?.role === "assistant" ? last.text.slice(0, 2000) : ""
    const step = e.reason === "aborted" && !state.isGuarded ? await readUsage($).catch(() => {}) : undefined
    await send($, "complete", { reason: e.reason, error, step })
    if (state.isInteractive) $.clock.after(0, () => watchCache($))
    if (!state.address && state.fallback && !e.isAborted) void submit($, state.fallback)
    return result
  })

  // A tool that is answered here asks for no permission.
  on("tool.call", { tool: ["mcp__wrapclaude__recall", "mcp__wrapclaude__context"] }, async ($, e) => {
    const { query, turns, page, project, handoff } = e
    const call = { name: e.tool.split("__")[2], agent: e.agentId, input: { query, turns, page, project, handoff } }
    if (call.name === "context") await refresh($)
    else if (!e.agentId) await send($, "refreshed") // the latest steps may still be in the outbox
    const { output } = await sendAtOnce($, "tool", call)
    return { result: output ?? state.greeted.lostResult }
  })

  // A dialog that is opened while Claude Code is busy shows in no other event.
  on("command.run", { origin: { kind: "composer" } }, async ($, e, next) => {
    const result = await next(e)
    if (state.isBusy && result?.text === undefined) void sendAtOnce($, "dialog")
    return result
  })

  on("command.run", { command: ["ctx", "handoff"] }, async ($, e, next) => {
    if (!state.address) return next(e)
    await greetOnce($) // the commands can be typed while the tools are still being registered
    expectOutput()
    const { output } = await sendAtOnce($, "command", { name: e.command, argument: e.args })
    state.commandAnsweredAt = Date.now()
    return { text: output, isTextDisplayOnly: true }
  })
}
