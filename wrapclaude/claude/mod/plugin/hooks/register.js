// Forwards events to wrapclaude and carries out its orders. Thresholds and wording are all on the Python side, where
// claude/mod/protocol.py has the wire format. Most messages wait in the outbox, so that a step costs one round trip.
//
// Each subscription slows every step that raises it. So there is none to turn.step or to the model's own rows: the
// reply is read once, when its step is over.

const COLOURS = { green: "inactive", yellow: "warning", orange: "claude", red: "error" }
const DOORS = ["tool-result", "tool-message", "prompt", "command", "delivery", "note", "hook-context", "queue"]
const instance = crypto.randomUUID()

let address // undefined while there is nobody to talk to
let greeting, measuring
let posting = Promise.resolve()
let outbox = []
let allowance = 0 // characters that may enter the context without being weighed
let wantsMeasure = true
let isHolding = false // a conversation was resumed or rewound, and its size is not known yet
let lastRowRead
const answeredCalls = new Set() // in this step
const override = { previous: undefined, isSet: false } // of Claude Code's compaction point, for one request
let fallback, lostLine // the prompt and the notice for when the link is lost
let gauge, offer, usersTaskList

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
    const body = `{"instance":"${instance}","events":[${messages.join(",")}]}`
    const response = await $.http.fetch(url, { ...init, method: "POST", body })
    if (response.ok) return JSON.parse(response.text)
  } catch {}
  address = gauge = offer = undefined
  if (lostLine) $.ui.log(lostLine)
  $.ui.invalidate("ui.render")
  return {}
}

async function greet($) {
  // If this Claude Code lacks one of these calls, this throws before hello, and the hooks that stand by take over.
  // The last three may be refused for now, as they are in print mode before the first prompt.
  const [given, taskList] = await Promise.all([
    $.env.get("WRAPCLAUDE_LINK"), $.env.get("CLAUDE_CODE_TASK_LIST_ID"), $.session.surfaces(), $.session.root(),
    $.session.usage().catch(() => {}), $.session.messages({ last: 1 }).catch(() => {}), $.agent.list().catch(() => {}),
  ])
  address = given && JSON.parse(given)
  usersTaskList = taskList
  const answer = await send($, "hello")
  lostLine = answer.lostLine
  for (const command of answer.commands ?? []) await $.command.register({ ...command, immediate: true })
}

function greetOnce($) {
  greeting ??= greet($).catch(() => {})
  return greeting
}

// Carrying out orders

// Whatever waits for the session to be idle is not awaited here: it would wait for the hook that asked for it.
async function obey($, order) {
  switch (order.do) {
    case "show": gauge = order; return $.ui.invalidate("ui.render")
    case "offer": offer = order.text ? order : undefined; return $.ui.invalidate("ui.render")
    case "notice": return $.ui.log(order.text)
    case "append": return $.session.append({ message: { type: "user", content: [{ type: "text", text: order.text }] } })
    case "submit": return void submit($, order.text)
    case "ask_note": return void askNote($, order.text)
    case "wake": return $.clock.after(order.seconds * 1000, () => send($, "woken"))
    case "compact_mid_turn": return lowerCompactionPoint($, order.percent)
    case "compact": return void reportFreed($, $.command.run({ command: "compact" }))
    case "restart": return $.clock.after(0, () => reportFreed($, restart($, order)))
    case "keep_tasks": return keepTasks($, order)
  }
}

async function lowerCompactionPoint($, percent) {
  if (!override.isSet) override.previous = await $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
  override.isSet = true
  await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", percent)
}

async function restoreCompactionPoint($) {
  if (!override.isSet) return
  override.isSet = false
  await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", override.previous)
}

function keepTasks($, order) {
  return $.env.set("CLAUDE_CODE_TASK_LIST_ID", usersTaskList ?? order.task_list)
}

async function submit($, text) {
  fallback = undefined
  const [, command, args] = /^\/(\S+)\s*(.*)/s.exec(text) ?? []
  const submitted = command ? $.command.run({ command, args }) : $.prompt.submit({ text })
  await submitted.catch(error => $.ui.log(String(error)))
}

async function restart($, order) {
  const loaded = await $.session.load({ messages: [{ role: "user", text: order.text, toolUses: [] }] })
  if (!loaded.skip) await keepTasks($, order)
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
  answeredCalls.clear()
  return step
}

// In print mode there is nothing to measure until the first prompt, so a failure is tried again.
function measureIfWanted($) {
  if (wantsMeasure && !override.isSet) {
    wantsMeasure = false
    measuring = measure($).catch(() => (wantsMeasure = true))
  }
  return measuring
}

function measureWhileTheRequestIsOut($) {
  if (wantsMeasure) $.clock.after(20, () => measureIfWanted($))
}

async function measure($) {
  const [{ context }, agents, surfaces, percent] = await Promise.all([
    $.session.usage({ breakdown: "summary" }), $.agent.list(), $.session.surfaces(),
    $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"),
  ])
  const { model, categories, totalTokens, autoCompactThreshold } = context.breakdown
  queue("measured", {
    window: context.window, tokens: context.tokens, model, categories, totalTokens, autoCompactThreshold,
    percentOverride: override.isSet ? override.previous : percent,
    isHolding, surfaces, agents: agents.map(({ kind, status }) => ({ kind, status })),
  })
  isHolding = false
}

async function refresh($) {
  wantsMeasure = true
  await measureIfWanted($)
  await send($, "refreshed")
}

// A row that may not fit is held until it has been weighed. Any other only waits in the outbox.
async function forwardRow($, e, next) {
  if (e.agentId || !address) return next(e)
  const row = { uuid: e.uuid, door: e.door, origin: e.origin, message: e.message }
  for (const block of e.message.content) if (block.type === "tool_result") answeredCalls.add(block.tool_use_id)
  const encoded = encode({ type: "row", ...row })
  allowance -= encoded.length
  if (allowance >= 0 || e.door === "queue") {
    outbox.push(encoded)
    return next(e)
  }
  const [step] = await Promise.all([e.door === "tool-result" ? readStep($) : {}, measureIfWanted($)])
  const { replaced = {} } = await send($, "row", { ...row, step })
  const content = e.message.content.map((block, at) => (at in replaced ? withText(block, replaced[at]) : block))
  return next({ ...e, message: { ...e.message, content } })
}

function withText(block, text) {
  if (block.type !== "tool_result") return { ...block, text }
  const media = Array.isArray(block.content) ? block.content.filter(inner => inner.type !== "text") : []
  return { ...block, content: [{ type: "text", text }, ...media] }
}

function withContext(result, context) {
  if (!context.length) return result
  return { ...result, additionalContext: [...(result.additionalContext ?? []), ...context] }
}

// Drawing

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

export function register(on) {
  on("session.start", async ($, e, next) => {
    await greetOnce($)
    return next(e)
  })

  on("classic.SessionStart", async ($, e, next) => {
    await greetOnce($)
    if (address && !e.agent_id) {
      const root = await $.session.root()
      const started = { id: e.session_id, transcript: e.transcript_path, cwd: e.cwd, source: e.source, root }
      const sending = send($, "session", started)
      isHolding = e.source === "resume" || e.source === "fork"
      if (!isHolding) await sending // a long transcript is read while the user looks at it
      $.clock.after(0, () => refresh($))
    }
    return next(e)
  })

  on("session.load", async ($, e, next) => {
    const loaded = await next(e)
    const isRewind = e.id && e.messages && !loaded.skip
    if (isRewind) {
      isHolding = true
      void refresh($)
    }
    return loaded
  })

  on("classic.PostModelSwitch", ($, e, next) => {
    $.clock.after(0, () => refresh($))
    return next(e)
  })

  on("session.state", async ($, e, next) => {
    await send($, "state", { status: e.status })
    return next(e)
  })

  on("session.end", async ($, e, next) => {
    await send($, "end", { reason: e.reason })
    return next(e)
  })

  on("prompt.submit", async ($, e, next) => {
    if (isHolding) await measureIfWanted($)
    const { context = [] } = await send($, "prompt", { text: e.text, origin: e.origin })
    return next(context.length ? { ...e, context: [...(e.context ?? []), ...context] } : e)
  })

  on("turn.start", ($, e, next) => {
    if (!e.agentId) {
      wantsMeasure = true
      answeredCalls.clear()
      measureWhileTheRequestIsOut($)
      void send($, "turn")
    }
    return next(e)
  })

  on("session.append", { door: DOORS, message: { role: "user" } }, forwardRow)
  // The count of tokens left is attached to every step, and is too small to matter.
  on("session.append", { door: "attachment", message: { role: "user", name: /^(?!total_tokens_reminder$)/ } }, forwardRow)

  on("classic.PostToolBatch", async ($, e, next) => {
    const theirs = await next(e)
    if (e.agent_id || !address) return theirs
    const isEnding = Boolean(theirs.preventContinuation || theirs.block)
    const { stop, context = [] } = await send($, "batch", { cwd: e.cwd, isEnding, step: await endStep($) })
    measureWhileTheRequestIsOut($)
    return withContext(stop ? { ...theirs, preventContinuation: true, stopReason: stop } : theirs, context)
  })

  on("classic.Stop", async ($, e, next) => {
    const theirs = await next(e)
    if (!address) return theirs
    const { context = [] } = await send($, "answered", { step: await endStep($) })
    return withContext(theirs, context)
  })

  on("classic.StopFailure", ($, e, next) => {
    if (!e.agent_id) queue("failed", { error: `${e.last_assistant_message} ${e.error_details}` })
    return next(e)
  })

  on("turn.complete", async ($, e, next) => {
    const result = await next(e)
    if (e.agentId) {
      wantsMeasure = true // for the list of agents
      return result
    }
    await restoreCompactionPoint($)
    // An error that Claude Code raised itself, without asking the API, is only in the conversation.
    const [last] = e.reason === "error" ? await $.session.messages({ last: 1 }) : []
    const error = last?.role === "assistant" ? last.text.slice(0, 500) : ""
    await send($, "complete", { reason: e.reason, error })
    if (!address && fallback && !e.isAborted) void submit($, fallback)
    return result
  })

  on("session.compact", async ($, e, next) => {
    if (e.agentId || !address) return next(e)
    await restoreCompactionPoint($)
    const { skip, summary, instructions } = await send($, "compact", { trigger: e.trigger })
    if (skip) return { skip }
    if (summary) return { messages: [{ role: "user", text: summary, toolUses: [] }] }
    return next({ ...e, instructions: [e.instructions, instructions].filter(Boolean).join("\n\n") })
  })

  on("command.run", { command: ["ctx", "handoff"] }, async ($, e, next) => {
    if (!address) return next(e)
    const { output } = await sendAtOnce($, "command", { name: e.command, argument: e.args })
    return { text: output, isTextDisplayOnly: true }
  })

  // A summary is a user row, which would be drawn in full. Its first line will do until Ctrl+O.
  on("ui.render", { component: "UserMessage", props: { text: /^\[wrapclaude\] /, isExpanded: false } }, ($, e, next) =>
    next({ ...e, props: { ...e.props, text: e.props.text.split("\n")[0] } }))

  on("ui.render", { component: "AbovePrompt" }, drawBand)
}
