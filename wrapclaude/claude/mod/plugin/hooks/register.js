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
const AGENTS_EVERY_MS = 3000
const CACHE_EVERY_MS = 60_000
const BRIEFING = "[wrapclaude] Briefing"
const BAND = { plugin: "wrapclaude", key: "band" }
const MAIN = "" // in the place of a subagent's id
const instance = crypto.randomUUID()

let address // undefined while there is nobody to talk to
let firstSession, session // the id of the one that this mod was loaded in, and of the one that it has last reported
let seesGuard = false
let isGuarded = launch.prints && launch.expectsGuard // it works as if beneath one
let isListening = false
let isInteractive = false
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
// These three are by agent.
const compactions = new Map() // that are under way
const handovers = new Map() // what the next context is given at its SessionStart
const repeats = new Map() // attachments that the next context was given ahead of Claude Code's
const carried = new Set() // the rows that handoffs in place have put into this session
let carrying // the latest handoff, until its rows are in that set
const durations = new Map() // for each line that says how long a turn took, whether it is a copy
let hasHandedOffSinceTurnEnded = false
let cacheTimer, agentsTimer, lapsedAt
let isCopying = false // the messages that were kept are being appended again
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
  if (address) address.timeoutMs = answer.timeoutMs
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
  if (isInteractive) await redrawBand($)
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
  // Managed settings may refuse them.
  const traits = { isDeferred: false, isReadOnly: true, isConcurrencySafe: true }
  for (const tool of greeted.tools ?? []) await $.tool.register({ ...tool, ...traits }).catch(() => queue("unregistered"))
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
  const answer = await sendAtOnce($, "listen")
  if (answer.measure) void refresh($) // the usable context can move as the conversation grows
  if (address) $.clock.after(0, () => listen($))
}

// Carrying out orders

// Whatever waits for the session to be idle is not awaited here: it would wait for the hook that asked for it.
async function obey($, order) {
  switch (order.do) {
    case "show": gauge = order; return redrawBand($)
    case "offer": offer = order.text ? order : undefined; return redrawBand($)
    case "notice": return heldNotices ? heldNotices.push(order.text) : $.ui.log(order.text)
    case "append": return $.session.append({ message: { type: "user", content: [{ type: "text", text: order.text }] } })
    case "submit": return void submit($, order.text)
    case "ask_note": return void askNote($, order.text)
    case "ask_topic": return void askTopic($, order)
    case "notify": return void $.ui.notify(order.text).catch(() => {})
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
  handovers.set(MAIN, order.text)
  const messages = isGuarded ? [{ role: "user", text: order.text, toolUses: [] }] : []
  const loaded = await $.session.load({ messages }).catch(error => ({ skip: String(error) }))
  await followSession($)
  handovers.delete(MAIN)
  heldNotices = undefined
  for (const notice of notices) $.ui.log(notice)
  if (loaded.skip) return loaded
  await keepTasks($, order)
  expectRepeats(MAIN, order.repeats)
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

async function askTopic($, { id, text, labels }) {
  await send($, "topic", { id, label: await $.model.classify(text, labels).catch(() => undefined) })
}

// Reading the session

// A timer stands still while a laptop sleeps, so this looks every minute, and at each prompt.
async function watchCache($) {
  cacheTimer?.cancel()
  const { promptCache } = await $.session.usage()
  if (promptCache?.expiresAt === undefined || promptCache.expiresAt === lapsedAt) return
  const left = promptCache.expiresAt - (await $.clock.now())
  if (left <= 0) {
    lapsedAt = promptCache.expiresAt
    await send($, "lapsed")
  } else if (isInteractive) {
    cacheTimer = $.clock.after(Math.min(left + 100, CACHE_EVERY_MS), () => watchCache($))
  }
}

// No event says how full a subagent is, so while there are any, they are asked about.
function watchAgents($) {
  agentsTimer?.cancel()
  if (isInteractive) agentsTimer = $.clock.after(AGENTS_EVERY_MS, () => refresh($))
}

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
  countDownRepeats(MAIN)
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
    isHolding, surfaces, agents: agents.map(({ id, kind, status, description, tokenCount, contextWindowSize }) =>
      ({ id, kind, status, name: description, tokens: tokenCount, window: contextWindowSize })),
  })
  if (agents.some(agent => agent.status === "running")) watchAgents($)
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
function expectRepeats(agent, text = "") {
  repeats.set(agent, { lines: new Set(text.split("\n")), steps: 2 })
}

function countDownRepeats(agent) {
  if (repeats.has(agent) && --repeats.get(agent).steps <= 0) repeats.delete(agent)
}

function withoutRepeats($, e, next) {
  const given = repeats.get(e.agentId ?? MAIN)?.lines
  const isRepeat = given && e.text.trim().split("\n").every(line => given.has(line))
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
// it pass, our own PreCompact hook asks wrapclaude, and ends it if the answer takes its place.
async function compact($, e, next) {
  const agent = e.agentId ?? MAIN
  if (agent && lowered && e.trigger === "auto") return { skip: "the threshold was lowered for the main loop" }
  if (!address) return next(e)
  const instructed = agent ? e : { ...e, instructions: [e.instructions, greeted.instructions].filter(Boolean).join("\n\n") }
  if (e.trigger === "precompute") {
    const { skip } = await send($, "compact", { trigger: e.trigger })
    return skip ? { skip } : next(instructed)
  }
  const current = { agent, trigger: e.trigger, context: e.messages, isUnwanted: !agent && isOn(lowered?.autoIsOff) }
  compactions.set(agent, current)
  if (!agent) await restoreCompactionPoint($)
  const replaced = new Promise(resolve => (current.abandon = () => resolve([{}])))
  const [theirs] = await Promise.race([Promise.allSettled([next(instructed)]), replaced])
  compactions.delete(agent)
  // It may have given up before its hooks, as it does with very few messages.
  const answer = current.answer ?? (theirs.value?.messages ? {} : await askAbout($, current))
  if (answer.skip) return { skip: answer.skip }
  if (!answer.messages) return theirs.value ?? Promise.reject(theirs.reason)
  handovers.set(agent, answer.attached)
  expectRepeats(agent, answer.repeats)
  if (!agent) {
    isCopying = true
    carrying = { count: answer.messages.length }
    hasHandedOffSinceTurnEnded = true
  }
  return { messages: answer.messages.map(kept => built(kept, e.messages)) }
}

async function beforeCompaction($, e, next) {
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
  if (messages) {
    // Blocking it while it is still wanted would put "compaction blocked" on the screen.
    const isAbandoned = new Promise(resolve => next.signal.addEventListener("abort", resolve))
    current.abandon()
    await isAbandoned
  }
  return messages || skip || current.isUnwanted ? { ...theirs, block: "wrapclaude is handing off" } : theirs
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

// Drawing

// After a handoff in place, the briefing and the messages that were kept are new rows, and would be drawn again below
// the originals. The receipt stands for them.
async function hideCarried($, e, next) {
  if (carrying) await noteCarried($, carrying)
  const isBriefing = e.props.text?.startsWith(BRIEFING) || e.requestId.startsWith("toolu_wrapclaude_")
  const isHidden = (isBriefing || carried.has(e.requestId)) && !e.props.isExpanded
  return isHidden ? $.ui.resolve(e).Box({}) : next(e)
}

// They are appended one by one, after the briefing.
async function noteCarried($, handoff) {
  const rows = await $.session.messages({ last: handoff.count + 50 })
  const start = rows.findLastIndex(row => row.text.startsWith(BRIEFING))
  if (start < 0 || (carried.has(rows[start].uuid) && rows[start].uuid !== handoff.first)) return
  handoff.first = rows[start].uuid
  for (const row of rows.slice(start, start + handoff.count)) carried.add(row.uuid)
  if (rows.length - start >= handoff.count) carrying = undefined
}

// These are not among the messages. But a new one comes only at the end of a turn.
function hideCarriedDuration($, e, next) {
  if (!durations.has(e.requestId)) durations.set(e.requestId, hasHandedOffSinceTurnEnded)
  return durations.get(e.requestId) ? $.ui.resolve(e).Box({}) : next(e)
}

function drawLastAnswer($, e) {
  return $.ui.resolve(e).Markdown({ text: lastAnswer ?? "" })
}

// A key has to be answered within 50 ms, so the round trip is not waited for.
function answerOffer($, e, next) {
  if (!offer) return next(e)
  $.clock.after(0, () => sendAtOnce($, "pressed", { argument: e.key === "ctrl+x g" ? "go" : "no" }))
  return {}
}

// The band alone reads this value, so no message is drawn again when it changes.
function redrawBand($) {
  return $.state.set(BAND, crypto.randomUUID())
}

async function drawBand($, e, next) {
  const [theirs] = await Promise.all([next(e), $.state.get(BAND)])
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
  const given = handovers.get(e.agent_id ?? MAIN)
  handovers.delete(e.agent_id ?? MAIN)
  if (address && !e.agent_id) {
    title = undefined
    await reportSession($, { id: e.session_id, transcript: e.transcript_path, cwd: e.cwd, source: e.source })
    if (e.prompt_cache_likely_expired) void send($, "lapsed")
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
  if (e.agent_id) countDownRepeats(e.agent_id)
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
    isInteractive = e.isInteractive
    await greetOnce($)
    if (address && !launch.prints) subscribe()
    if (address && isInteractive) {
      on("ui.key", { component: "Prompt", key: ["ctrl+x g", "ctrl+x n"] }, answerOffer)
      on("ui.render", { component: ["UserMessage", "AssistantMessage"] }, hideCarried)
      on("ui.render", { component: "TurnDuration" }, hideCarriedDuration)
      on("ui.render", { component: ["ToolUse", "ToolResult"], requestId: /^toolu_wrapclaude_/ }, hideCarried)
      on("ui.render", { component: "Placed", props: { plugin: "wrapclaude" } }, drawLastAnswer)
      on("ui.render", { component: "AbovePrompt" }, drawBand)
    }
    return next(e)
  })

  on("session.load", async ($, e, next) => {
    const loaded = await next(e)
    if (!loaded.skip) carried.clear() // the originals are no longer on the screen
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
    if (!e.turnId && address) await watchCache($).catch(() => {})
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
    cacheTimer?.cancel()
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
    isCopying = hasHandedOffSinceTurnEnded = false
    // An error that Claude Code raised itself, without asking the API, is only in the conversation.
    const [last] = e.reason === "error" ? await $.session.messages({ last: 1 }) : []
    const error = last?.role === "assistant" ? last.text.slice(0, 2000) : ""
    await send($, "complete", { reason: e.reason, error })
    if (isInteractive) $.clock.after(0, () => watchCache($))
    if (!address && fallback && !e.isAborted) void submit($, fallback)
    return result
  })

  // A tool that is answered here asks for no permission.
  on("tool.call", { tool: ["mcp__wrapclaude__recall", "mcp__wrapclaude__context"] }, async ($, e) => {
    const { query, turns, page, project, handoff } = e
    const call = { name: e.tool.split("__")[2], agent: e.agentId, input: { query, turns, page, project, handoff } }
    if (call.name === "context") await refresh($)
    const { output } = await sendAtOnce($, "tool", call)
    return { result: output ?? greeted.lostResult }
  })

  on("command.run", { command: ["ctx", "handoff"] }, async ($, e, next) => {
    if (!address) return next(e)
    const { output } = await sendAtOnce($, "command", { name: e.command, argument: e.args })
    return { text: output, isTextDisplayOnly: true }
  })
}
