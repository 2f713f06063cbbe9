// Getting one request through to wrapclaude. One that fails is sent once more, and wrapclaude knows it by its serial.

import { outsideHooks } from "./outside.js"
import { state } from "./state.js"

const instance = crypto.randomUUID()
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
    return outsideHooks(() => $.http.fetch(url, init)) // Esc may have cancelled it
  }
}
