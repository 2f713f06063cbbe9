// Carrying out what wrapclaude orders.

import { expectRepeats, handovers, lowerCompactionPoint } from "./compaction.js"
import { showGauge, showLastAnswer, showNotice, showOffer } from "./drawing.js"
import { send } from "./link.js"
import { followSession, refresh } from "./reading.js"
import { MAIN, state } from "./state.js"

const COMMAND_HOLDS_MS = 2000
const LOAD_AGAIN_MS = 10
let heldNotices // while a new session starts, which wipes the screen
let dialog // while one is open

// Whatever waits for the session to be idle is not awaited here: it would wait for the hook that asked for it.
export async function obey($, order) {
  switch (order.do) {
    case "show": return showGauge($, order)
    case "offer": return showOffer($, order.text ? order : undefined)
    case "notice": return heldNotices ? heldNotices.push(order.text) : showNotice($, order.text)
    case "append": return $.session.append({ message: { type: "user", content: [{ type: "text", text: order.text }] } })
    case "submit": return void submit($, order.text)
    case "ask_note": return void askNote($, order.text)
    case "ask_topic": return void askTopic($, order)
    case "notify": return void $.ui.notify(order.text).catch(() => {})
    case "wake": return $.clock.after(order.seconds * 1000, () => send($, "woken"))
    case "compact_mid_turn": return lowerCompactionPoint($, order)
    case "compact": return void reportFreed($, compactBetweenTurns($))
    case "restart": return $.clock.after(0, () => reportFreed($, restart($, order)))
    case "keep_tasks": return keepTasks($, order)
    case "reload_plugins": return $.clock.after(0, () => $.command.run({ command: "reload-plugins" }))
  }
}

function keepTasks($, order) {
  return $.env.set("CLAUDE_CODE_TASK_LIST_ID", state.greeted.usersTaskList ?? order.taskList)
}

export function noteDialog(isOpen) {
  if (isOpen) return void (dialog ??= Promise.withResolvers())
  dialog?.resolve()
  dialog = undefined
}

// What is handed to Claude Code waits behind a dialog, and cannot be taken back if that turns out to be a rewind.
async function isOvertaken() {
  await dialog?.promise
  return state.isOvertaken
}

async function compactBetweenTurns($) {
  if (await isOvertaken()) {
    await refresh($)
    return { skip: "the conversation is another" }
  }
  state.hasAskedToCompact = true
  return $.command.run({ command: "compact" }).finally(() => (state.hasAskedToCompact = false))
}

export async function submit($, text) {
  state.fallback = undefined
  if (await isOvertaken()) return
  state.ownPrompt = text.includes("\n") ? undefined : text // a longer one quotes the user, and is theirs to check
  const [, command, args] = /^\/(\S+)\s*(.*)/s.exec(text) ?? []
  const submitted = command ? $.command.run({ command, args }) : $.prompt.submit({ text })
  await submitted.catch(error => $.ui.log(String(error)))
}

async function restart($, order) {
  const notices = (heldNotices = [])
  handovers.set(MAIN, order.text)
  const messages = state.isGuarded ? [{ role: "user", text: order.text, toolUses: [] }] : []
  const loaded = await load($, messages)
  if (!loaded.skip) {
    state.isOvertaken = false // that end of a session was ours
    await followSession($)
  }
  handovers.delete(MAIN)
  heldNotices = undefined
  for (const notice of notices) showNotice($, notice)
  if (loaded.skip) return loaded
  await keepTasks($, order)
  expectRepeats(MAIN, order.repeats)
  state.title = order.title
  if (order.lastAnswer) await showLastAnswer($, order.lastAnswer)
  return loaded
}

// The command that asked for this holds the conversation until a moment after its hook has returned.
async function load($, messages) {
  if (state.isOvertaken) return { skip: "the conversation is another" }
  try {
    return await $.session.load({ messages })
  } catch (error) {
    await $.clock.sleep(LOAD_AGAIN_MS)
    const mayBeOurCommand = Date.now() - state.commandAnsweredAt < COMMAND_HOLDS_MS
    return mayBeOurCommand ? load($, messages) : { skip: String(error) }
  }
}

async function reportFreed($, freeing) {
  const took = await freeing.then(result => !result.skip, () => false)
  await send($, "freed", { took })
  if (!state.address && state.fallback) await submit($, state.fallback)
}

async function askNote($, prompt) {
  const reply = await $.model.fork({ prompt }).catch(() => ({}))
  await send($, "note", { text: reply.text ?? "", usage: reply.usage ?? {} })
}

async function askTopic($, { id, text, labels }) {
  await send($, "topic", { id, label: await $.model.classify(text, labels).catch(() => undefined) })
}
