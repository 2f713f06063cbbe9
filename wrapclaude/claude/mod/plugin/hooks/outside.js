// Claude Code ties each call to the hook that it stems from, also through a timer. Esc cancels the calls of a turn's
// hooks, and a call that needs the session is refused until a command's hook has returned, which no event reports.
// Such calls are made by a loop that is begun before any turn or command.

const waiting = []
let wake

export async function beginOutsideHooks() {
  if (wake) return
  for (;;) {
    await new Promise(resolve => (wake = resolve))
    while (waiting.length) waiting.shift()()
  }
}

export function outsideHooks(work) {
  return new Promise(resolve => {
    waiting.push(() => resolve(work()))
    wake()
  })
}
