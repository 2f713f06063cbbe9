// What the mod draws, and what it keeps from being drawn twice.

import { sendAtOnce } from "./link.js"

const COLOURS = { green: "inactive", yellow: "warning", orange: "claude", red: "error" }
const BRIEFING = "[wrapclaude] Briefing"
const BAND = { plugin: "wrapclaude", key: "band" }
const carried = new Set() // the rows that handoffs in place have put into this session
const durations = new Map() // for each line that says how long a turn took, whether it is a copy
const outputs = new Map() // and the same for each command's output
const everSaid = new Set() // those outputs themselves
const notices = [] // what each append of one came to
let carrying // the latest handoff, until its rows are in that set
let hasHandedOffSinceTurnEnded = false
let hasHandedOffSinceTyping = false
let gauge, offer, lastAnswer

export function showGauge($, order) {
  gauge = order
  return redrawBand($)
}

export function showOffer($, order) {
  offer = order
  return redrawBand($)
}

// The band alone reads this value, so no message is drawn again when it changes.
function redrawBand($) {
  return $.state.set(BAND, crypto.randomUUID())
}

export async function drawBand($, e, next) {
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

// A key has to be answered within 50 ms, so the round trip is not waited for.
export function answerOffer($, e, next) {
  if (!offer) return next(e)
  $.clock.after(0, () => sendAtOnce($, "pressed", { argument: e.key === "ctrl+x g" ? "go" : "no" }))
  return {}
}

export function showLastAnswer($, text) {
  lastAnswer = text
  return $.ui.place({ id: `answer-${crypto.randomUUID()}` }).catch(() => {})
}

export function drawLastAnswer($, e) {
  return $.ui.resolve(e).Markdown({ text: lastAnswer ?? "" })
}

// Unlike a line from $.ui.log, a named row is ours to draw. So its copy can be left out below a handoff.
export function showNotice($, text) {
  const content = [{ type: "text", text }]
  const appended = $.session.append({ message: { type: "system", name: "wrapclaude.notice", content } })
  notices.push(appended.catch(() => ({})).then(row => (row.uuid ? row : $.ui.log(text))))
}

export async function drawNotice($, e) {
  const { Box, Text } = $.ui.resolve(e)
  const isOriginal = (await Promise.all(notices)).some(row => e.requestId === `row:${row?.uuid}`)
  if (!isOriginal) return Box({})
  const mark = Box({ flexShrink: 0, width: 2, children: [Text({ dimColor: true, children: "∷" })] })
  return Box({ children: [mark, Text({ dimColor: true, children: `wrapclaude: ${e.props.text}` })] })
}

export function expectCarried(count) {
  carrying = { count }
  hasHandedOffSinceTurnEnded = hasHandedOffSinceTyping = true
}

// In another session the originals are no longer on the screen.
export function forgetCarried() {
  carried.clear()
}

// After a handoff in place, the briefing and the messages that were kept are new rows, and would be drawn again below
// the originals. The receipt stands for them.
export async function hideCarried($, e, next) {
  if (e.requestId === "placeholder") expectOutput() // what the user has just typed
  if (carrying) await noteCarried($, carrying)
  const isOurMessage = e.component === "UserMessage" && e.props.origin?.kind !== "composer"
  const isBriefing = isOurMessage ? e.props.text.startsWith(BRIEFING) : e.requestId.startsWith("toolu_wrapclaude_")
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

export function expectDuration() {
  hasHandedOffSinceTurnEnded = false
}

// These are not among the messages. But a new one comes only at the end of a turn.
export function hideCarriedDuration($, e, next) {
  if (!durations.has(e.requestId)) durations.set(e.requestId, hasHandedOffSinceTurnEnded)
  return durations.get(e.requestId) ? $.ui.resolve(e).Box({}) : next(e)
}

export function expectOutput() {
  hasHandedOffSinceTyping = false
}

// A command that was typed among the kept messages is copied with them. Its echo is not ours to draw, but its output is.
export function shortenCarriedOutput($, e, next) {
  const { command, args, text } = e.props
  const said = JSON.stringify([command, args, text])
  if (!outputs.has(e.requestId)) outputs.set(e.requestId, hasHandedOffSinceTyping && everSaid.has(said))
  everSaid.add(said)
  return next(outputs.get(e.requestId) ? { ...e, props: { ...e.props, text: "(As above.)" } } : e)
}
