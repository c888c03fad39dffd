// Rules settle what they can, and a person at the terminal is asked about the rest.
import { query } from "assent-sdk";
import { terminalPrompter } from "assent-sdk/terminal";

const options = {
  allowedTools: ["Read", "Bash(npm test:*)"],
  disallowedTools: ["Read(.env)", "Bash(git push:*)"],
  canUseTool: terminalPrompter(),
};
for await (const event of query({ prompt: "Make the tests pass.", options })) {
  if (event.type === "result") console.log(event.result);
}
