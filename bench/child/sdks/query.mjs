/** A turn through `query`, which Assent and the Claude Agent SDK share. */
export const turnThrough =
  (query, more) =>
  async (prompt, { approve, onDelta }) => {
    async function canUseTool(_tool, input) {
      await approve();
      return { behavior: "allow", updatedInput: input };
    }
    const options = { model: "claude-sonnet-4-6", canUseTool, includePartialMessages: Boolean(onDelta), ...more };
    const events = query({ prompt, options });
    // Not `for await`, which would wait for the session to close before giving the result.
    for (;;) {
      const { value: message } = await events.next();
      if (message.type === "stream_event" && message.event.delta?.type === "text_delta") onDelta();
      if (message.type === "result")
        return { text: message.result ?? `${message.errors}`, close: () => events.return() };
    }
  };
