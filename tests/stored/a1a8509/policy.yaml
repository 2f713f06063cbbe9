thresholds: {red: 34k}
hooks: {ContextThreshold: [{matcher: '99', hooks: [{type: command, command: echo trusted, timeout: 5}]}]}
wording: {yellow: Filling up.}
