// Rows on their way into the context, which wrapclaude counts and may replace.

import { encode, outbox, send } from "./link.js"
import { answeredCalls, measureIfWanted, readStep } from "./reading.js"
import { state } from "./state.js"

const LEAST_WEIGHED_CHARS = 1800
const MEDIA = /"type":"(image|document)"/

const rowOf = ({ uuid, door, origin, message }) => ({ uuid, door, origin, message })

// A row that may not fit is held until it has been weighed. Any other only waits in the outbox.
export async function forwardRow($, e, next) {
  if (state.isGuarded) return weighRow($, e, next)
  if (e.agentId || !state.address) return next(e)
  if (state.isCopying) {
    state.isCopying = e.origin.event !== "SessionStart" // what that hook adds comes last
    return next(e)
  }
  const row = rowOf(e)
  for (const block of e.message.content) if (block.type === "tool_result") answeredCalls.add(block.tool_use_id)
  const encoded = encode({ type: "row", ...row })
  state.allowance -= encoded.length
  state.enteredChars += MEDIA.test(encoded) ? Infinity : encoded.length // a picture's length says nothing of its tokens
  if (state.allowance >= 0 || e.door === "queue") {
    outbox.push(encoded)
    return next(e)
  }
  const [step] = await Promise.all([e.door === "tool-result" ? readStep($) : {}, measureIfWanted($)])
  return next(withReplacements(e, await send($, "row", { ...row, step })))
}

// Beneath the guard the transcript feeds the gauge, so only a row that may need to be replaced is sent.
export async function weighRow($, e, next) {
  const isSmall = e.door !== "queue" && JSON.stringify(e.message.content).length < LEAST_WEIGHED_CHARS
  if (e.agentId || isSmall) return next(e)
  return next(withReplacements(e, await send($, "row", rowOf(e))))
}

function withReplacements(e, { replaced = {} }) {
  const content = e.message.content.map((block, at) => (at in replaced ? withText(block, replaced[at]) : block))
  return { ...e, message: { ...e.message, content } }
}

function withText(block, text) {
  if (block.type !== "tool_result") return { ...block, text }
  const media = Array.isArray(block.content) ? block.content.filter(inner => inner.type !== "text") : []
  return { ...block, content: [{ type: "text", text }, ...media] }
}
