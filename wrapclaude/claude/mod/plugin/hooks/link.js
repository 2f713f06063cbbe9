// Talking to wrapclaude. claude/mod/protocol.py has the wire format.
// Most messages wait in the outbox, so that a step waits for one round trip at most.

import { showGauge, showOffer } from "./drawing.js"
import { request } from "./http.js"
import { obey } from "./orders.js"
import { beginOutsideHooks, outsideHooks } from "./outside.js"
import { followSession, refresh } from "./reading.js"
import { state } from "./state.js"

const UNHURRIED_MS = 200
const NEED_THE_SESSION = ["submit", "compact", "restart"]
export const outbox = []
let posting = Promise.resolve()
let greeting, unhurriedTimer
let isListening = false

// Half an emoji, which Claude Code leaves where it cuts a text, is not valid JSON to a strict reader.
export const encode = message =>
  JSON.stringify(message, (_, value) => (typeof value === "string" ? value.toWellFormed() : value))

export function queue(type, fields) {
  if (state.address) outbox.push(encode({ type, ...fields }))
}

// For a message that nothing waits for. It goes while the next request is out, unless another takes it along first.
export function sendUnhurried($, type, fields) {
  queue(type, fields)
  state.allowance -= outbox.at(-1).length
  unhurriedTimer ??= $.clock.after(UNHURRIED_MS, async () => {
    await send($, "refreshed")
    if (state.wantsMeasure) await refresh($)
  })
}

// Sends the outbox with one more message, after all earlier ones have been answered.
export async function send($, type, fields) {
  if (!state.address) return {}
  unhurriedTimer?.cancel()
  unhurriedTimer = undefined
  queue(type, fields)
  const messages = outbox.splice(0)
  posting = posting.then(() => post($, messages))
  const answer = await posting
  state.allowance = (answer.allowance ?? 0) - outbox.reduce((sum, message) => sum + message.length, 0)
  state.wantsMeasure ||= answer.measure
  state.isNearRed = answer.isNearRed
  state.quietBelow = answer.quietBelow ?? 0
  if (state.address) state.address.timeoutMs = answer.timeoutMs
  state.fallback = answer.fallback ?? state.fallback
  for (const order of answer.orders ?? []) await obey($, order)
  return answer
}

// For what the user asks. It does not wait its turn, since an earlier message may be held by a slow hook of theirs.
export async function sendAtOnce($, type, fields) {
  if (type === "command" || type === "pressed") state.isOvertaken = false // what they ask for now is for this conversation
  const answer = await post($, [encode({ type, ...fields })], type === "listen")
  state.quietBelow = 0 // it may have asked for something at the end of this step
  for (const order of answer.orders ?? []) {
    if (NEED_THE_SESSION.includes(order.do)) void outsideHooks(() => obey($, order))
    else await obey($, order)
  }
  return answer
}

async function post($, messages, mayTimeOut = false) {
  if (!state.address) return {}
  try {
    const response = await request($, messages, mayTimeOut)
    if (response.ok) return JSON.parse(response.text)
  } catch {}
  state.address = undefined
  if (state.greeted.lostLine) $.ui.log(state.greeted.lostLine)
  if (state.isInteractive) await Promise.all([showGauge($, undefined), showOffer($, undefined)])
  return {}
}

export async function greet($) {
  // If this Claude Code lacks one of these calls, this throws before hello, and the hooks that stand by take over.
  // The last three may be refused for now, as they are in print mode before the first prompt.
  const [file, id, { dataRules }] = await Promise.all([
    $.env.get("WRAPCLAUDE_LINK"), $.session.id(), $.session.info(), $.session.surfaces(), $.session.root(),
    $.session.usage().catch(() => {}), $.session.messages({ last: 1 }).catch(() => {}), $.agent.list().catch(() => {}),
  ])
  state.address = JSON.parse(await $.fs.read(file))
  state.firstSession = id
  void beginOutsideHooks()
  state.greeted = await send($, "hello", { dataRules, seesGuard: state.seesGuard })
  state.isGuarded = Boolean(state.greeted.isGuarded)
  if (state.greeted.isReloaded) state.session = id
  // All at once, since Claude Code takes a tenth of a second over each tool. Managed settings may refuse the tools.
  const { commands = [], tools = [] } = state.greeted
  const traits = { isDeferred: false, isReadOnly: true, isConcurrencySafe: true }
  await Promise.all([
    ...tools.map(tool => $.tool.register({ ...tool, ...traits }).catch(() => queue("unregistered"))),
    ...commands.map(command => $.command.register({ ...command, immediate: true })),
  ])
  await followSession($)
  // Not in print mode, whose exit an open request would put off.
  if (state.isGuarded && state.greeted.commands && !isListening) $.clock.after(0, () => listen($))
}

export function greetOnce($) {
  greeting ??= greet($).catch(() => {})
  return greeting
}

async function listen($) {
  isListening = true
  // This request is always open, so Ctrl+Z or a laptop's sleep makes it time out. That is no sign of a lost link.
  const answer = await sendAtOnce($, "listen")
  if (answer.measure) void refresh($) // the usable context can move as the conversation grows
  if (state.address) $.clock.after(0, () => listen($))
}
