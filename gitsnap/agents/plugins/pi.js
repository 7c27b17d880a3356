// Why pi leaves or enters a conversation, in the recorder's words. A reload does neither.
const CAUSES = { new: "clear", fork: "clear", resume: "resume" }

export default function (pi) {
  let brief = ""
  let lastMessage = ""
  const on = (name, handler) => void quiet(() => pi.on(name, quiet(handler)))()
  const tell = (name, ctx, fields) => {
    const { cwd, sessionManager: manager } = ctx
    const origin = { cwd, session_id: manager.getSessionId(), transcript_path: manager.getSessionFile() }
    return send(name, { ...origin, ...fields }, (warning) => ctx.ui.notify(warning, "warning"))
  }
  const call = (event) => ({ tool_name: event.toolName, tool_use_id: event.toolCallId, tool_input: event.input })

  on("session_start", async ({ reason }, ctx) => {
    if (reason !== "reload") brief = await tell("SessionStart", ctx, { source: CAUSES[reason] ?? reason })
  })
  on("before_agent_start", async ({ prompt }, ctx) => {
    const content = paragraphs(brief, await tell("UserPromptSubmit", ctx, { prompt }))
    brief = ""
    if (content) return { message: { customType: "git-snap", content, display: false } }
  })
  on("tool_call", async (event, ctx) => {
    if (!READING_TOOLS.includes(event.toolName)) await tell("PreToolUse", ctx, call(event))
  })
  on("tool_result", async (event, ctx) => {
    if (READING_TOOLS.includes(event.toolName)) return
    const tool_response = { output: textOf(event.content ?? []), failed: event.isError }
    await tell("PostToolUse", ctx, { ...call(event), tool_response })
  })
  // Older versions send only the first of these two. In newer ones, work may go on between them.
  on("agent_end", async ({ messages }, ctx) => {
    lastMessage = textOf(messages?.findLast((message) => message.role === "assistant")?.content ?? [])
    await tell("Stop", ctx, { last_assistant_message: lastMessage })
  })
  on("agent_settled", async (_, ctx) => void (await tell("Stop", ctx, { last_assistant_message: lastMessage })))
  on("session_before_compact", async (_, ctx) => void (await tell("PreCompact", ctx)))
  on("session_compact", async (_, ctx) => void (brief = await tell("SessionStart", ctx, { source: "compact" })))
  on("session_shutdown", async ({ reason }, ctx) => {
    if (reason !== "reload") await tell("SessionEnd", ctx, { reason: CAUSES[reason] ?? reason })
  })
}
