const QUIET_MS = 5 * 60_000

// The conversations in one folder. A subagent has a session of its own, whose calls count as its parent's.
function conversations(cwd, parentOf, warn, hasWork = () => false) {
  const roots = new Map()
  const started = new Map()
  const open = new Set()
  const timers = new Map()
  const tell = (name, session_id, fields) => send(name, { cwd, session_id, ...fields }, warn)
  const rootOf = async (id) => {
    if (!roots.has(id)) {
      const parent = await quiet(parentOf)(id)
      roots.set(id, parent ? await rootOf(parent) : id)
    }
    return roots.get(id)
  }
  // No event says that a conversation was left. If it goes on after its end, its session is reopened.
  const leave = async (id) => {
    if (!open.delete(id)) return
    clearTimeout(timers.get(id))
    await tell("SessionEnd", id, { reason: "exit" })
  }
  const leaveIfIdle = async (id) => void (started.get(id).busy || hasWork(id) || (await leave(id)))
  const keepOpen = (id) => {
    open.add(id)
    clearTimeout(timers.get(id))
    if (isShared) timers.set(id, setTimeout(quiet(leaveIfIdle), QUIET_MS, id))
    timers.get(id)?.unref?.()
  }
  return {
    // No event announces a resumed conversation, so its first prompt is its start.
    async prompt(id, prompt, synthetic) {
      if ((await rootOf(id)) !== id) return {}
      if (!started.has(id)) {
        for (const other of [...open]) await leaveIfIdle(other)
        started.set(id, { brief: await tell("SessionStart", id, { source: "startup" }) })
      }
      keepOpen(id)
      const { brief, busy } = started.get(id)
      started.set(id, { busy: true })
      return { brief: await brief, notice: await tell("UserPromptSubmit", id, { prompt, continues: busy || synthetic }) }
    },
    async tool(name, id, tool_name, tool_use_id, tool_input, tool_response, duration_ms) {
      if (READING_TOOLS.includes(tool_name)) return
      const root = await rootOf(id)
      if (started.has(root)) keepOpen(root)
      await tell(name, root, { tool_name, tool_use_id, tool_input, tool_response, duration_ms })
    },
    said(id, message) {
      if (started.has(id)) started.get(id).message = message
    },
    async idle(id) {
      if (!started.has(id)) return
      started.get(id).busy = false
      keepOpen(id)
      await tell("Stop", id, { last_assistant_message: started.get(id).message })
    },
    async compacting(id) {
      if (!started.has(id)) return
      keepOpen(id)
      await tell("PreCompact", id)
    },
    // The agent does not wait for this, so the next prompt has to.
    compacted(id) {
      if (started.has(id)) started.get(id).brief = tell("SessionStart", id, { source: "compact" })
    },
    // Work may go on after a compaction without a prompt. Until one comes, the brief goes with each request.
    owedBrief: async (id) => started.get(id)?.brief,
    async end() {
      await Promise.all([...open].map(leave))
    },
  }
}

// OpenCode 1 and Kilo.
async function server({ directory, client }) {
  const all = conversations(
    directory,
    async (id) => (await client.session.get({ path: { id } })).data.parentID,
    (message) => client.tui.showToast({ body: { message, variant: "warning" } }),
  )
  // A call begins before it is approved. What changes while it waits is not its work.
  const asking = new Map()
  const answeredAt = new Map()
  const after = ({ sessionID, tool, callID }, input, response) => {
    const took = answeredAt.has(callID) ? Date.now() - answeredAt.get(callID) : undefined
    answeredAt.delete(callID)
    return all.tool("PostToolUse", sessionID, tool, callID, input, response, took)
  }
  return {
    "chat.message": quiet(async (_, { message, parts }) => {
      const typed = parts.filter((part) => !part.synthetic)
      const { brief, notice } = await all.prompt(message.sessionID, textOf(typed), !typed.length)
      const text = paragraphs(brief, notice)
      const place = { id: `${parts.at(-1).id}s`, messageID: message.id, sessionID: message.sessionID }
      if (text) parts.push({ ...place, type: "text", text, synthetic: true })
    }),
    "experimental.chat.system.transform": quiet(async ({ sessionID }, { system }) => {
      const brief = await all.owedBrief(sessionID)
      if (brief) system.push(brief)
    }),
    "tool.execute.before": quiet((call, { args }) => all.tool("PreToolUse", call.sessionID, call.tool, call.callID, args)),
    "tool.execute.after": quiet((call, result) => {
      const response = { output: result?.output, exitCode: result?.metadata?.exit }
      return after(call, call.args, response)
    }),
    "experimental.text.complete": quiet(({ sessionID }, { text }) => all.said(sessionID, text)),
    "experimental.session.compacting": quiet(({ sessionID }) => all.compacting(sessionID)),
    event: quiet(async ({ event: { type, properties } }) => {
      const { sessionID, part } = properties
      if (type === "session.idle") await all.idle(sessionID)
      if (type === "session.compacted") all.compacted(sessionID)
      if (type === "permission.asked") asking.set(properties.id, properties.tool?.callID)
      if (type === "permission.replied") {
        answeredAt.set(asking.get(properties.requestID), Date.now())
        asking.delete(properties.requestID)
      }
      // A tool that fails gets no hook after it.
      if (type === "message.part.updated" && part.type === "tool" && part.state.status === "error") {
        await after(part, part.state.input)
      }
    }),
    dispose: quiet(all.end),
  }
}

// OpenCode 2. The others call this too, but without a location.
async function setup(ctx) {
  if (!ctx.location) return
  const inBackground = new Map()
  const all = conversations(
    ctx.location.directory,
    async (sessionID) => (await ctx.session.get({ sessionID })).parentID,
    (warning) => console.warn(warning),
    (id) => [...inBackground.values()].some((call) => call.sessionID === id),
  )
  // Context goes with each request, since text that is added to a prompt would show as the user's own.
  const context = new Map()
  const hook = (domain, name, handler) => quiet(() => ctx[domain].hook(name, quiet(handler)))()
  await hook("session", "prompt", async ({ sessionID, prompt }) => {
    const { brief, notice } = await all.prompt(sessionID, prompt.text, false)
    context.set(sessionID, { brief: brief || context.get(sessionID)?.brief, notice })
  })
  await hook("session", "context", async ({ sessionID, system }) => {
    const { brief, notice } = context.get(sessionID) ?? {}
    const text = paragraphs((await all.owedBrief(sessionID)) || brief, notice)
    if (text) system.push({ type: "text", text })
  })
  // The command waits for this hook. It does not wait for the event below, which also follows a failure.
  await hook("session", "experimental.idle", ({ sessionID }) => all.idle(sessionID))
  await hook("session", "compaction", ({ sessionID }) => all.compacting(sessionID))
  await hook("tool", "execute.before", (call) => all.tool("PreToolUse", call.sessionID, call.tool, call.id, call.input))
  const after = (call, response) => all.tool("PostToolUse", call.sessionID, call.tool, call.id, call.input, response)
  await hook("tool", "execute.after", (call) => {
    const { output, exit, status } = call.result?.output ?? {}
    const shell = status === "running" && output.match(/shell ID: (\w+)/)?.[1]
    if (shell) inBackground.set(shell, { ...call, input: {} })
    return after(call, shell ? { running: true } : { output, exitCode: exit })
  })
  const onEvent = quiet(async ({ type, data }) => {
    if (type === "session.text.ended") all.said(data.sessionID, data.text)
    if (type === "session.inbox.enqueued") {
      const { text, metadata: { shellID, state, exit } = {} } = data.item.payload
      const call = inBackground.get(shellID)
      if (inBackground.delete(shellID)) await after(call, state === "completed" ? { output: text, exitCode: exit } : {})
    }
    if (type === "session.compaction.ended") all.compacted(data.sessionID)
    if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) await all.idle(data.sessionID)
  })
  const stop = new AbortController()
  void quiet(async () => {
    for await (const event of ctx.event.subscribe({ signal: stop.signal })) void onEvent(event)
  })()
  return quiet(() => (stop.abort(), all.end()))
}

export default { id: "git-snap", server, setup: quiet(setup) }
