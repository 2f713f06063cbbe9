// Getting one request through to wrapclaude. One that fails is sent once more, and wrapclaude knows it by its serial.

import { state } from "./state.js"

const instance = crypto.randomUUID()
const repeats = []
let wakeRepeater
let serial = 0

// A request that times out shows that wrapclaude hangs, unless it is one that `mayTimeOut`.
export async function request($, messages, mayTimeOut) {
  const sender = JSON.stringify({ instance, serial: ++serial, session: state.firstSession, isGuarded: state.isGuarded })
  const { url, ...address } = state.address
  const init = { ...address, method: "POST", body: `${sender.slice(0, -1)},"events":[${messages.join(",")}]}` }
  const began = Date.now()
  try {
    return await $.http.fetch(url, init)
  } catch (error) {
    if (Date.now() - began > 0.9 * init.timeoutMs && !mayTimeOut) throw error
    return new Promise(resolve => {
      repeats.push({ url, init, resolve })
      wakeRepeater()
    })
  }
}

// Esc cancels every call that stems from one of the turn's hooks, or from a timer that they set. So repeats are made by
// this loop, which is begun before any turn.
export async function repeatOutsideTurns($) {
  if (wakeRepeater) return
  for (;;) {
    await new Promise(resolve => (wakeRepeater = resolve))
    for (const { url, init, resolve } of repeats.splice(0)) resolve($.http.fetch(url, init))
  }
}
