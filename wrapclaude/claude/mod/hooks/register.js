// Forwards events to wrapclaude and carries out its actions. Thresholds and wording are all on the Python side,
// in claude/mod_link.py and beyond. Most events wait in the outbox, so that a step costs one round trip.

const COLOURS = { green: "inactive", yellow: "warning", orange: "claude", red: "error" }
const override = { previous: undefined, isSet: false } // of Claude Code's compaction point, for one request
const instance = crypto.randomUUID()
let address // undefined while there is nobody to talk to
let hello, measuring, posting = Promise.resolve()
let outbox = []
let allowance = 0 // characters that may enter the context without being weighed
let wantsMeasure = true
let isHolding = false // a conversation was resumed or rewound, and its size is not known yet
let fallback, lostLine // the prompt and the notice for when the link is lost
let gauge, offer, usersTaskList

const withoutMedia = block =>
  Array.isArray(block.content)
    ? { ...block, content: block.content.map(withoutMedia) }
    : { ...block, source: undefined, signature: undefined, data: undefined }

const withContext = (result, context) =>
  context.length ? { ...result, additionalContext: [...(result.additionalContext ?? []), ...context] } : result

function withText(block, text) {
  if (block.type !== "tool_result") return { ...block, text }
  const media = Array.isArray(block.content) ? block.content.filter(inner => inner.type !== "text") : []
  return { ...block, content: [{ type: "text", text }, ...media] }
}

function queue(type, fields) {
  if (address) outbox.push(JSON.stringify({ type, ...fields }))
}

// Sends the outbox with one more event, in order, and returns the answer once its actions are under way.
async function send($, type, fields) {
  if (!address) return {}
  queue(type, fields)
  const body = `{"instance":"${instance}","events":[${outbox.splice(0).join(",")}]}`
  const answer = await (posting = posting.then(() => post($, body)))
  allowance = (answer.allowance ?? 0) - outbox.reduce((sum, event) => sum + event.length, 0)
  wantsMeasure ||= answer.measure
  for (const action of answer.actions ?? []) {
    // A command's hook holds the session, so what needs the session starts when it has returned.
    if (type === "command" && ["submit", "compact"].includes(action.do)) $.clock.after(0, () => act($, action))
    else await act($, action)
  }
  return answer
}

async function post($, body) {
  if (!address) return {}
  try {
    const { url, ...init } = address
    const response = await $.http.fetch(url, { ...init, method: "POST", body })
    if (response.ok) return JSON.parse(response.text)
  } catch {}
  address = gauge = offer = undefined
  if (lostLine) $.ui.log(lostLine)
  $.ui.invalidate("ui.render")
  return {}
}

// Whatever waits for the session to be idle is not awaited here: it would wait for the hook that asked for it.
async function act($, action) {
  switch (action.do) {
    case "show": gauge = action; return $.ui.invalidate("ui.render")
    case "offer": offer = action.text ? action : undefined; return $.ui.invalidate("ui.render")
    case "notice": return $.ui.log(action.text)
    case "stop": fallback = action.fallback; return
    case "append": return $.session.append({ message: { type: "user", content: [{ type: "text", text: action.text }] } })
    case "submit": return void submit($, action.text)
    case "asknote": return void askNote($, action.prompt)
    case "restart": return $.clock.after(0, () => shed($, load($, action)))
    case "compact": return void shed($, $.command.run({ command: "compact" }))
    case "keeptasks": return $.env.set("CLAUDE_CODE_TASK_LIST_ID", usersTaskList ?? (action.task_list || undefined))
    case "wake": return $.clock.after(action.seconds * 1000, () => send($, "woken"))
    case "squeeze":
      if (!override.isSet) override.previous = await $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
      override.isSet = true
      return $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", action.percent)
  }
}

async function unsqueeze($) {
  if (!override.isSet) return
  override.isSet = false
  await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", override.previous)
}

async function submit($, text) {
  fallback = undefined
  const [, command, args] = /^\/(\S+)\s*(.*)/s.exec(text) ?? []
  await (command ? $.command.run({ command, args }) : $.prompt.submit({ text })).catch(error => $.ui.log(String(error)))
}

async function load($, { seed, task_list }) {
  const loaded = await $.session.load({ messages: [{ role: "user", text: seed, toolUses: [] }] })
  if (!loaded.skip) await act($, { do: "keeptasks", task_list })
  return loaded
}

async function shed($, work) {
  const took = await work.then(result => !result.skip, () => false)
  await send($, "shed", { took })
  if (!address && fallback) await submit($, fallback)
}

async function askNote($, prompt) {
  const reply = await $.model.fork({ prompt }).catch(() => ({}))
  await send($, "note", { text: reply.text ?? "", usage: reply.usage ?? {} })
}

// In print mode there is nothing to measure until the first prompt, so a failure is tried again.
function remeasure($) {
  if (wantsMeasure && !override.isSet) {
    wantsMeasure = false
    measuring = measure($).catch(() => (wantsMeasure = true))
  }
  return measuring
}

async function measure($) {
  const [{ context }, agents, surfaces] = await Promise.all([
    $.session.usage({ breakdown: "summary" }), $.agent.list(), $.session.surfaces(),
  ])
  const { model, categories, memoryFiles, totalTokens, autoCompactThreshold } = context.breakdown
  queue("measured", {
    window: context.window, tokens: context.tokens, model, categories, memoryFiles, totalTokens, autoCompactThreshold,
    isHolding, surfaces, agents: agents.map(({ kind, status }) => ({ kind, status })),
  })
  isHolding = false
}

async function greet($) {
  // If this Claude Code lacks one of these calls, this throws before hello, and the hooks that stand by take over.
  // The last two may be refused for now, as they are in print mode before the first prompt.
  const [given, taskList] = await Promise.all([
    $.env.get("WRAPCLAUDE_LINK"), $.env.get("CLAUDE_CODE_TASK_LIST_ID"), $.session.surfaces(),
    $.session.root(), $.session.usage().catch(() => {}), $.agent.list().catch(() => {}),
  ])
  address = given && JSON.parse(given)
  usersTaskList = taskList
  const answer = await send($, "hello")
  lostLine = answer.lostLine
  for (const command of answer.commands ?? []) await $.command.register(command)
}

async function refresh($) {
  wantsMeasure = true
  await remeasure($)
  await send($, "refreshed")
}

export function register(on) {
  on("session.start", async ($, e, next) => (await (hello ??= greet($).catch(() => {})), next(e)))

  on("classic.SessionStart", async ($, e, next) => {
    await (hello ??= greet($).catch(() => {}))
    if (address && !e.agent_id) {
      await send($, "session", { ...e, root: await $.session.root() })
      isHolding = e.source === "resume" || e.source === "fork"
      $.clock.after(0, () => refresh($))
    }
    return next(e)
  })

  on("session.load", async ($, e, next) => {
    const loaded = await next(e)
    if (e.id && e.messages && !loaded.skip) {
      isHolding = true // a rewind
      void refresh($)
    }
    return loaded
  })

  on("classic.PostModelSwitch", ($, e, next) => ($.clock.after(0, () => refresh($)), next(e)))
  on("session.state", async ($, e, next) => (await send($, "state", e), next(e)))
  on("session.end", async ($, e, next) => (await send($, "end", e), next(e)))

  on("prompt.submit", async ($, e, next) => {
    if (isHolding) await remeasure($)
    const { context = [] } = await send($, "prompt", { text: e.text, origin: e.origin })
    return next(context.length ? { ...e, context: [...(e.context ?? []), ...context] } : e)
  })

  on("turn.start", ($, e, next) => {
    if (!e.agentId) {
      wantsMeasure = true
      void send($, "turn")
    }
    return next(e)
  })

  on("turn.step", async function* ($, e, next) {
    if (e.agentId || !address) return yield* next(e)
    queue("sent")
    void remeasure($) // while the request is out
    const reply = yield* next(e)
    queue("usage", { usage: reply.usage })
    return reply
  })

  on("session.append", { message: { role: ["user", "assistant"] } }, async ($, e, next) => {
    if (e.agentId || !address) return next(e)
    const row = { ...e, message: { ...e.message, content: e.message.content.map(withoutMedia) } }
    allowance -= JSON.stringify(row).length
    if (allowance >= 0 || e.door === "response" || e.door === "queue") return queue("row", row), next(e)
    await remeasure($)
    const { replaced = {} } = await send($, "row", { ...row, isHeld: true })
    const content = e.message.content.map((block, at) => (at in replaced ? withText(block, replaced[at]) : block))
    return next({ ...e, message: { ...e.message, content } })
  })

  on("classic.PostToolBatch", async ($, e, next) => {
    const theirs = await next(e)
    if (e.agent_id) return theirs
    await Promise.all([measuring, unsqueeze($)])
    const isEnding = Boolean(theirs.preventContinuation || theirs.block)
    const { stop, context = [] } = await send($, "batch", { cwd: e.cwd, isEnding })
    return withContext(stop ? { ...theirs, preventContinuation: true, stopReason: stop } : theirs, context)
  })

  on("classic.Stop", async ($, e, next) => {
    const theirs = await next(e)
    await measuring
    const { context = [] } = await send($, "answered")
    return withContext(theirs, context)
  })

  on("classic.StopFailure", ($, e, next) => (e.agent_id || queue("failed", e), next(e)))

  on("turn.complete", async ($, e, next) => {
    const result = await next(e)
    if (e.agentId) return (wantsMeasure = true), result
    await unsqueeze($)
    await send($, "complete", { reason: e.reason, answer: e.answer.slice(0, 500) })
    if (!address && fallback && !e.isAborted) void submit($, fallback)
    return result
  })

  on("session.compact", async ($, e, next) => {
    if (e.agentId || !address) return next(e)
    await unsqueeze($)
    const { skip, summary, instructions } = await send($, "compact", { trigger: e.trigger })
    if (skip) return { skip }
    if (summary) return { messages: [{ role: "user", text: summary, toolUses: [] }] }
    return next({ ...e, instructions: [e.instructions, instructions].filter(Boolean).join("\n\n") })
  })

  on("command.run", { command: ["ctx", "handoff"] }, async ($, e, next) => {
    if (!address) return next(e)
    const { output } = await send($, "command", { name: e.command, argument: e.args })
    return { text: output, isTextDisplayOnly: true }
  })

  // A summary is a user row, which would be drawn in full. Its first line will do until Ctrl+O.
  on("ui.render", { component: "UserMessage", props: { text: /^\[wrapclaude\] /, isExpanded: false } }, ($, e, next) =>
    next({ ...e, props: { ...e.props, text: e.props.text.split("\n")[0] } }))

  // Letters, never digits: a digit typed into an empty prompt would press the button.
  on("ui.render", { component: "AbovePrompt" }, async ($, e, next) => {
    const theirs = await next(e)
    if (!gauge) return theirs
    const { Box, Text, Button } = $.ui.resolve(e)
    const buttons = (offer?.choices ?? []).map(([label, argument]) =>
      Button({ key: argument, label, hotkey: argument[0], onPress: () => send($, "pressed", { argument }) }))
    const asked = offer && [
      Text({ bold: true, children: offer.text }),
      Box({ columnGap: 2, flexWrap: "wrap", children: [...buttons, Text({ dimColor: true, children: offer.hint })] }),
    ]
    const line = Text({ color: COLOURS[gauge.level], children: gauge.text })
    const children = [theirs, ...(asked ?? []), Box({ justifyContent: "flex-end", children: [line] })]
    return Box({ flexDirection: "column", children })
  })
}
