// Forwards events to wrapclaude and carries out its orders. Thresholds and wording are all on the Python side, where
// claude/mod/protocol.py has the wire format. Most messages wait in the outbox, so that a step costs one round trip.
//
// Each subscription slows every step that raises it. So there is none to turn.step or to the model's own rows: the
// reply is read once, when its step is over.
//
// An organisation's guard keeps some events from this mod. It then does what it still can, and claude/guarded.py has
// hooks do the rest.

import { launch } from "./launch.js" // written by claude/setup.py

const COLOURS = { green: "inactive", yellow: "warning", orange: "claude", red: "error" }
const DOORS = ["tool-result", "tool-message", "prompt", "command", "delivery", "note", "hook-context", "queue"]
const GUARDED_DOORS = ["tool-result", "tool-message", "prompt", "delivery", "queue"]
const GUARD = /sec-default/
const LEAST_WEIGHED_CHARS = 1800
const SLOW_STEP_MS = 150
const instance = crypto.randomUUID()

let address // undefined while there is nobody to talk to
let firstSession, session // the id of the one that this mod was loaded in, and of the one that it has last reported
let seesGuard = false
let isGuarded = launch.prints && launch.expectsGuard // it works as if beneath one
let isListening = false
let greeting, measuring
let posting = Promise.resolve()
let outbox = []
let allowance = 0 // characters that may enter the context without being weighed
let wantsMeasure = true
let isNearRed = false
let stepBegan = 0
let isHolding = false // a conversation was resumed or rewound, and its size is not known yet
let lastRowRead
const answeredCalls = new Set() // in this step
let lowered // the user's own variables, while ours make Claude Code compact before its next request
let compaction // the one that is under way
let handover // what the next context is given at its SessionStart
let isCopying = false // the messages that were kept are being appended again
let repeats = { steps: 0 } // attachments that the next context was given ahead of Claude Code's
let greeted = {} // the answer to hello
let fallback // the prompt for when the link is lost
let heldNotices // while a new session starts, which wipes the screen
let gauge, offer, lastAnswer, title, ownPrompt

// Talking to wrapclaude

// Half an emoji, which Claude Code leaves where it cuts a text, is not valid JSON to a strict reader.
const encode = message => JSON.stringify(message, (_, value) => (typeof value === "string" ? value.toWellFormed() : value))

function queue(type, fields) {
  if (address) outbox.push(encode({ type, ...fields }))
}

// Sends the outbox with one more message, after all earlier ones have been answered.
async function send($, type, fields) {
  if (!address) return {}
  queue(type, fields)
  const messages = outbox.splice(0)
  posting = posting.then(() => post($, messages))
  const answer = await posting
  allowance = (answer.allowance ?? 0) - outbox.reduce((sum, message) => sum + message.length, 0)
  wantsMeasure ||= answer.measure
  isNearRed = answer.isNearRed
  fallback = answer.fallback ?? fallback
  for (const order of answer.orders ?? []) await obey($, order)
  return answer
}

// For what the user asks. It does not wait its turn, since an earlier message may be held by a slow hook of theirs.
async function sendAtOnce($, type, fields) {
  const answer = await post($, [encode({ type, ...fields })])
  for (const order of answer.orders ?? []) {
    // A command's hook holds the session, so what needs the session starts when it has returned.
    if (order.do === "submit" || order.do === "compact") $.clock.after(0, () => obey($, order))
    else await obey($, order)
  }
  return answer
}

async function post($, messages) {
  if (!address) return {}
  try {
    const { url, ...init } = address
    const sender = JSON.stringify({ instance, session: firstSession, isGuarded })
    const body = `${sender.slice(0, -1)},"events":[${messages.join(",")}]}`
    const response = await $.http.fetch(url, { ...init, method: "POST", body })
    if (response.ok) return JSON.parse(response.text)
  } catch {}
  address = gauge = offer = undefined
  if (greeted.lostLine) $.ui.log(greeted.lostLine)
  $.ui.invalidate("ui.render")
  return {}
}

async function greet($) {
  // If this Claude Code lacks one of these calls, this throws before hello, and the hooks that stand by take over.
  // The last three may be refused for now, as they are in print mode before the first prompt.
  const [file, id, { dataRules }] = await Promise.all([
    $.env.get("WRAPCLAUDE_LINK"), $.session.id(), $.session.info(), $.session.surfaces(), $.session.root(),
    $.session.usage().catch(() => {}), $.session.messages({ last: 1 }).catch(() => {}), $.agent.list().catch(() => {}),
  ])
  address = JSON.parse(await $.fs.read(file))
  firstSession = id
  greeted = await send($, "hello", { dataRules, seesGuard })
  isGuarded = Boolean(greeted.isGuarded)
  if (greeted.isReloaded) session = id
  for (const command of greeted.commands ?? []) await $.command.register({ ...command, immediate: true })
  // Managed settings may refuse it.
  const traits = { isDeferred: false, isReadOnly: true, isConcurrencySafe: true }
  if (greeted.tool) await $.tool.register({ ...greeted.tool, ...traits }).catch(() => queue("unregistered"))
  await followSession($)
  // Not in print mode, whose exit an open request would put off.
  if (isGuarded && greeted.commands && !isListening) $.clock.after(0, () => listen($))
}

function greetOnce($) {
  greeting ??= greet($).catch(() => {})
  return greeting
}

async function listen($) {
  isListening = true
  const { measure } = await sendAtOnce($, "listen")
  if (measure) void refresh($) // the usable context can move as the conversation grows
  if (address) $.clock.after(0, () => listen($))
}

// Carrying out orders

// Whatever waits for the session to be idle is not awaited here: it would wait for the hook that asked for it.
async function obey($, order) {
  switch (order.do) {
    case "show": gauge = order; return $.ui.invalidate("ui.render")
    case "offer": offer = order.text ? order : undefined; return $.ui.invalidate("ui.render")
    case "notice": return heldNotices ? heldNotices.push(order.text) : $.ui.log(order.text)
    case "append": return $.session.append({ message: { type: "user", content: [{ type: "text", text: order.text }] } })
    case "submit": return void submit($, order.text)
    case "ask_note": return void askNote($, order.text)
    case "wake": return $.clock.after(order.seconds * 1000, () => send($, "woken"))
    case "compact_mid_turn": return lowerCompactionPoint($, order)
    case "compact": return void reportFreed($, $.command.run({ command: "compact" }))
    case "restart": return $.clock.after(0, () => reportFreed($, restart($, order)))
    case "keep_tasks": return keepTasks($, order)
    case "reload_plugins": return $.clock.after(0, () => $.command.run({ command: "reload-plugins" }))
  }
}

const isOn = variable => /^(1|true|yes|on)$/i.test(variable ?? "")

// The names have to be literals, since Claude Code reads a mod's source to see which variables it uses.
async function compactionVariables($) {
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
async function lowerCompactionPoint($, { percent, window }) {
  lowered ??= await compactionVariables($)
  await setCompactionVariables($, { percent, window: lowered.window ?? window })
}

async function restoreCompactionPoint($) {
  if (!lowered) return
  await setCompactionVariables($, lowered)
  lowered = undefined
}

function keepTasks($, order) {
  return $.env.set("CLAUDE_CODE_TASK_LIST_ID", greeted.usersTaskList ?? order.taskList)
}

async function submit($, text) {
  fallback = undefined
  ownPrompt = text.includes("\n") ? undefined : text // a longer one quotes the user, and is theirs to check
  const [, command, args] = /^\/(\S+)\s*(.*)/s.exec(text) ?? []
  const submitted = command ? $.command.run({ command, args }) : $.prompt.submit({ text })
  await submitted.catch(error => $.ui.log(String(error)))
}

async function restart($, order) {
  const notices = (heldNotices = [])
  handover = order.text
  const messages = isGuarded ? [{ role: "user", text: order.text, toolUses: [] }] : []
  const loaded = await $.session.load({ messages }).catch(error => ({ skip: String(error) }))
  await followSession($)
  handover = heldNotices = undefined
  for (const notice of notices) $.ui.log(notice)
  if (loaded.skip) return loaded
  await keepTasks($, order)
  expectRepeats(order.repeats)
  title = order.title
  lastAnswer = order.lastAnswer
  if (lastAnswer) await $.ui.place({ id: `answer-${crypto.randomUUID()}` }).catch(() => {})
  return loaded
}

async function reportFreed($, freeing) {
  const took = await freeing.then(result => !result.skip, () => false)
  await send($, "freed", { took })
  if (!address && fallback) await submit($, fallback)
}

async function askNote($, prompt) {
  const reply = await $.model.fork({ prompt }).catch(() => ({}))
  await send($, "note", { text: reply.text ?? "", usage: reply.usage ?? {} })
}

// Reading the session

// The size of the last request, and the rows of the reply to it.
async function readStep($) {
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

async function endStep($) {
  const [step] = await Promise.all([readStep($), restoreCompactionPoint($).then(() => measureIfWanted($))])
  // Thinking shows as an empty row. Asking for its size takes 5 ms, which is worth it near red or after a slow step.
  const hasThought = step.reply.some(row => !row.text && !row.calls.length)
  if (hasThought && (isNearRed || Date.now() - stepBegan > SLOW_STEP_MS)) {
    const { context } = await $.session.usage({ breakdown: "summary" })
    step.output = context.breakdown.apiUsage?.output_tokens
  }
  answeredCalls.clear()
  isCopying = false
  repeats.steps -= 1
  stepBegan = Date.now()
  return step
}

// In print mode there is nothing to measure until the first prompt, so a failure is tried again.
function measureIfWanted($) {
  if (wantsMeasure && !lowered) {
    wantsMeasure = false
    measuring = measure($).catch(() => (wantsMeasure = true))
  }
  return measuring
}

function measureWhileTheRequestIsOut($) {
  if (wantsMeasure) $.clock.after(20, () => measureIfWanted($))
}

async function measure($) {
  const [{ context }, agents, surfaces, variables, { dataRules }] = await Promise.all([
    $.session.usage({ breakdown: "summary" }), $.agent.list(), $.session.surfaces(), compactionVariables($),
    $.session.info(),
  ])
  if (lowered) throw new Error("the threshold is ours for now")
  const { model, categories, totalTokens, autoCompactThreshold } = context.breakdown
  queue("measured", {
    window: context.window, tokens: context.tokens, model, categories, totalTokens, autoCompactThreshold,
    percentOverride: variables.percent, isOffByVariable: isOn(variables.autoIsOff) && !isOn(variables.allIsOff),
    isOffOutright: isOn(variables.allIsOff), dataRules,
    isHolding, surfaces, agents: agents.map(({ kind, status }) => ({ kind, status })),
  })
  isHolding = false
}

async function refresh($) {
  wantsMeasure = true
  await measureIfWanted($)
  await send($, "refreshed")
}

async function reportSession($, started) {
  session = started.id
  const sending = send($, "session", { ...started, root: await $.session.root() })
  isHolding = started.source === "resume" || started.source === "fork"
  if (!isHolding) await sending // a long transcript is read while the user looks at it
  $.clock.after(0, () => refresh($))
}

// Beneath the guard no event says that a session has started, so its id is looked at whenever it may have changed.
async function followSession($) {
  const id = address && isGuarded && (await $.session.id())
  if (!id || id === session) return
  const [{ transcriptPath }, cwd, rows] = await Promise.all([
    $.session.info(), $.session.cwd(), $.session.messages({ last: 20 }).catch(() => []),
  ])
  const source = rows.some(row => row.role === "assistant") ? "resume" : "startup"
  if (id !== session) await reportSession($, { id, transcript: transcriptPath, cwd, source })
}

// A row that may not fit is held until it has been weighed. Any other only waits in the outbox.
async function forwardRow($, e, next) {
  if (isGuarded) return weighRow($, e, next)
  if (e.agentId || !address) return next(e)
  if (isCopying) {
    isCopying = e.origin.event !== "SessionStart" // what that hook adds comes last
    return next(e)
  }
  const row = { uuid: e.uuid, door: e.door, origin: e.origin, message: e.message }
  for (const block of e.message.content) if (block.type === "tool_result") answeredCalls.add(block.tool_use_id)
  const encoded = encode({ type: "row", ...row })
  allowance -= encoded.length
  if (allowance >= 0 || e.door === "queue") {
    outbox.push(encoded)
    return next(e)
  }
  const [step] = await Promise.all([e.door === "tool-result" ? readStep($) : {}, measureIfWanted($)])
  return next(withReplacements(e, await send($, "row", { ...row, step })))
}

// Beneath the guard the transcript feeds the gauge, so only a row that may need to be replaced is sent.
async function weighRow($, e, next) {
  const isSmall = e.door !== "queue" && JSON.stringify(e.message.content).length < LEAST_WEIGHED_CHARS
  if (e.agentId || isSmall) return next(e)
  return next(withReplacements(e, await send($, "row", { uuid: e.uuid, door: e.door, origin: e.origin, message: e.message })))
}

function withReplacements(e, { replaced = {} }) {
  const content = e.message.content.map((block, at) => (at in replaced ? withText(block, replaced[at]) : block))
  return { ...e, message: { ...e.message, content } }
}

// Claude Code sends them with the second request, or at the latest with the third.
function expectRepeats(text = "") {
  repeats = { lines: new Set(text.split("\n")), steps: 2 }
}

function withoutRepeats($, e, next) {
  const isRepeat = !e.agentId && repeats.steps > 0 && e.text.trim().split("\n").every(line => repeats.lines.has(line))
  return isRepeat ? { text: null } : next(e)
}

function withText(block, text) {
  if (block.type !== "tool_result") return { ...block, text }
  const media = Array.isArray(block.content) ? block.content.filter(inner => inner.type !== "text") : []
  return { ...block, content: [{ type: "text", text }, ...media] }
}

// A hook that blocks need give no reason.
const blocks = result => result.block !== undefined

function withContext(result, context) {
  if (!context.length) return result
  return { ...result, additionalContext: [...(result.additionalContext ?? []), ...context] }
}

// Replacing the context

// The user's PreCompact hooks run only inside Claude Code's own compaction. So that is begun, and once they have let
// it pass, our own PreCompact hook asks wrapclaude, and blocks it if the answer takes its place.
async function compact($, e, next) {
  if (e.agentId && lowered && e.trigger === "auto") return { skip: "the threshold was lowered for the main loop" }
  if (e.agentId || !address) return next(e)
  const instructed = { ...e, instructions: [e.instructions, greeted.instructions].filter(Boolean).join("\n\n") }
  if (e.trigger === "precompute") {
    const { skip } = await send($, "compact", { trigger: e.trigger })
    return skip ? { skip } : next(instructed)
  }
  const current = (compaction = { trigger: e.trigger, context: e.messages, isUnwanted: isOn(lowered?.autoIsOff) })
  await restoreCompactionPoint($)
  const [theirs] = await Promise.allSettled([next(instructed)])
  compaction = undefined
  // It may have given up before its hooks, as it does with very few messages.
  const answer = current.answer ?? (theirs.value?.messages ? {} : await askAbout($, current))
  if (answer.skip) return { skip: answer.skip }
  if (!answer.messages) return theirs.value ?? Promise.reject(theirs.reason)
  handover = answer.attached
  expectRepeats(answer.repeats)
  isCopying = true
  return { messages: answer.messages.map(kept => built(kept, e.messages)) }
}

async function beforeCompaction($, e, next) {
  const theirs = await next(e)
  const current = compaction
  if (e.agent_id || !current) return theirs
  if (blocks(theirs)) {
    current.answer = {}
    await send($, "blocked")
    return theirs
  }
  current.answer = await askAbout($, current)
  const { messages, skip } = current.answer
  return messages || skip || current.isUnwanted ? { ...theirs, block: "wrapclaude is handing off" } : theirs
}

function askAbout($, { trigger, context }) {
  const outlines = context.map(({ role, text, toolUses, toolResults = [] }) => ({
    role,
    text: text.slice(0, 4000),
    calls: toolUses.map(use => ({ id: use.tool_use_id, name: use.tool })),
    results: toolResults.map(result => result.tool_use_id),
  }))
  return send($, "compact", { trigger, context: outlines })
}

function built({ role, text = "", call, resultOf, whole }, context) {
  if (whole !== undefined) return context[whole]
  if (resultOf) return { role, text: "", toolUses: [], toolResults: [{ tool_use_id: resultOf, text, isError: false }] }
  return { role, text, toolUses: call ? [{ tool_use_id: call.id, tool: call.name, input: call.input }] : [] }
}

// Drawing

// A summary is a user row, which would be drawn in full. Its first line will do until Ctrl+O.
function drawBriefing($, e, next) {
  return next({ ...e, props: { ...e.props, text: e.props.text.split("\n")[0] } })
}

function drawLastAnswer($, e) {
  return $.ui.resolve(e).Markdown({ text: lastAnswer ?? "" })
}

async function drawBand($, e, next) {
  const theirs = await next(e)
  if (!gauge) return theirs
  const { Box, Text, Button } = $.ui.resolve(e)
  const children = [theirs]
  if (offer) {
    // Letters, never digits: a digit typed into an empty prompt would press the button.
    const buttons = offer.choices.map(([label, argument]) =>
      Button({ key: argument, label, hotkey: argument[0], onPress: () => sendAtOnce($, "pressed", { argument }) }))
    children.push(
      Text({ bold: true, children: offer.text }),
      Box({ columnGap: 2, flexWrap: "wrap", children: [...buttons, Text({ dimColor: true, children: offer.hint })] }),
    )
  }
  const line = Text({ color: COLOURS[gauge.level], children: gauge.text })
  children.push(Box({ justifyContent: "flex-end", children: [line] }))
  return Box({ flexDirection: "column", children })
}

// The events that the guard keeps from us

async function sessionStarted($, e, next) {
  await greetOnce($)
  const given = e.agent_id ? undefined : handover
  if (address && !e.agent_id) {
    handover = title = undefined
    await reportSession($, { id: e.session_id, transcript: e.transcript_path, cwd: e.cwd, source: e.source })
  }
  const theirs = await next(e)
  return given ? { ...theirs, additionalContext: [given, ...(theirs.additionalContext ?? [])] } : theirs
}

async function promptChecked($, e, next) {
  // The line that carries work on is no prompt of the user's, so their hooks have no say in it.
  const theirs = e.prompt === ownPrompt ? {} : await next(e)
  const sessionTitle = title
  title = undefined
  return sessionTitle ? { sessionTitle, ...theirs } : theirs
}

async function batchEnded($, e, next) {
  const theirs = await next(e)
  if (e.agent_id || !address) return theirs
  const isEnding = Boolean(theirs.preventContinuation || blocks(theirs))
  const { stop, context = [] } = await send($, "batch", { cwd: e.cwd, isEnding, step: await endStep($) })
  measureWhileTheRequestIsOut($)
  return withContext(stop ? { ...theirs, preventContinuation: true, stopReason: stop } : theirs, context)
}

async function answered($, e, next) {
  const theirs = await next(e)
  if (!address) return theirs
  const { context = [] } = await send($, "answered", { step: await endStep($) })
  return withContext(theirs, context)
}

function failed($, e, next) {
  if (!e.agent_id) queue("failed", { kind: e.error, error: `${e.last_assistant_message} ${e.error_details}` })
  return next(e)
}

function modelSwitched($, e, next) {
  $.clock.after(0, () => refresh($))
  return next(e)
}

export function register(on) {
  // Claude Code tells the model of every hook that the guard skips, so beneath it those are not even registered.
  function subscribe() {
    if (isGuarded) {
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
    seesGuard ||= e.plugins.some(name => GUARD.test(name))
    isGuarded ||= seesGuard
    return next(e)
  })

  on("session.start", async ($, e, next) => {
    await greetOnce($)
    if (address && !launch.prints) subscribe()
    if (address && e.isInteractive) {
      on("ui.render", { component: "UserMessage", props: { text: /^\[wrapclaude\] /, isExpanded: false } }, drawBriefing)
      on("ui.render", { component: "Placed", props: { plugin: "wrapclaude" } }, drawLastAnswer)
      on("ui.render", { component: "AbovePrompt" }, drawBand)
    }
    return next(e)
  })

  on("session.load", async ($, e, next) => {
    const loaded = await next(e)
    await followSession($)
    const isRewind = e.id && e.messages && !loaded.skip
    if (isRewind) {
      isHolding = true
      void refresh($)
    }
    return loaded
  })

  on("session.state", async ($, e, next) => {
    await send($, "state", { status: e.status })
    return next(e)
  })

  on("session.end", async ($, e, next) => {
    await restoreCompactionPoint($)
    await send($, "end", { reason: e.reason })
    return next(e)
  })

  on("prompt.submit", async ($, e, next) => {
    await followSession($)
    if (isHolding) await measureIfWanted($)
    const { context = [] } = await send($, "prompt", { text: e.text, origin: e.origin })
    const submitted = await next(context.length ? { ...e, context: [...(e.context ?? []), ...context] } : e)
    if (submitted.drop && !e.turnId) await restoreCompactionPoint($)
    return submitted
  })

  on("turn.start", async ($, e, next) => {
    if (e.agentId) return next(e)
    if (address && !session && !isGuarded) {
      seesGuard = isGuarded = true // some other guard has kept the session's start from us
      await greet($).catch(() => {})
    }
    wantsMeasure = true
    answeredCalls.clear()
    $.clock.after(20, () => (isGuarded ? refresh($) : measureIfWanted($)))
    void send($, "turn")
    return next(e)
  })

  on("turn.complete", async ($, e, next) => {
    const result = await next(e)
    if (e.agentId) {
      wantsMeasure = true // for the list of agents
      return result
    }
    await restoreCompactionPoint($)
    isCopying = false
    // An error that Claude Code raised itself, without asking the API, is only in the conversation.
    const [last] = e.reason === "error" ? await $.session.messages({ last: 1 }) : []
    const error = last?.role === "assistant" ? last.text.slice(0, 2000) : ""
    await send($, "complete", { reason: e.reason, error })
    if (!address && fallback && !e.isAborted) void submit($, fallback)
    return result
  })

  // A tool that is answered here asks for no permission.
  on("tool.call", { tool: "mcp__wrapclaude__recall" }, async ($, { query, turns, page, project }) => {
    const { output } = await sendAtOnce($, "recall", { input: { query, turns, page, project } })
    return { result: output ?? greeted.lostResult }
  })

  on("command.run", { command: ["ctx", "handoff"] }, async ($, e, next) => {
    if (!address) return next(e)
    const { output } = await sendAtOnce($, "command", { name: e.command, argument: e.args })
    return { text: output, isTextDisplayOnly: true }
  })
}
