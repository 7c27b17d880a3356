import { spawn } from "node:child_process"

const TIME_LIMIT_MS = 60_000
// Shared with any other copy of this file, so that events are recorded in the order in which they happened.
const queue = (globalThis[Symbol.for("git-snap")] ??= { last: Promise.resolve() })
// A server that many runs share has the first one's environment, and must not record them all in its session.
const isShared = process.argv.includes("--service")
const unnamed = isShared ? { GIT_SNAP_SESSION: "", GIT_SNAP_PARENT: "" } : {}

function run(event) {
  return new Promise((resolve) => {
    const input = JSON.stringify(event)
    const env = { ...process.env, ...unnamed }
    const child = spawn(COMMAND[0], COMMAND.slice(1), { stdio: ["pipe", "pipe", "ignore"], env })
    let output = ""
    const finish = (text) => {
      clearTimeout(timer)
      resolve(text)
    }
    const timer = setTimeout(() => finish("{}", child.kill()), TIME_LIMIT_MS)
    child.on("error", () => finish(event.hook_event_name === "SessionStart" ? IF_MISSING : "{}"))
    child.on("close", () => finish(output))
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text))
    child.stdin.on("error", () => {}).end(input)
  })
}

// Records an event, passes any warning to `warn`, and gives the context for the model.
async function send(name, fields, warn) {
  const answered = queue.last.then(() => run({ hook_event_name: name, ...fields }))
  queue.last = answered.catch(() => {})
  const reply = (await answered.then(JSON.parse).catch(() => null)) ?? {}
  if (reply.systemMessage) void quiet(warn)(reply.systemMessage)
  return reply.hookSpecificOutput?.additionalContext ?? ""
}

// An agent fails the tool whose hook throws, so every handler is wrapped in this.
function quiet(handler) {
  return async (...args) => {
    try {
      return await handler(...args)
    } catch {}
  }
}

const paragraphs = (...texts) => texts.filter(Boolean).join("\n\n")
const textOf = (parts) => paragraphs(...parts.filter((part) => part.type === "text").map((part) => part.text))
