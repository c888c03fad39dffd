// Fails unless each request extends the last byte for byte, over turns, a denial and a resume, in both dialects.
import { createSession } from "assent-sdk";
import { call, startMockModel } from "assent-sdk/testing";
import { check } from "./script.mjs";
import { ask } from "./wide/agent.mjs";

const TURN = [call("Read", { file_path: "1.txt" }), call("Bash", { command: "touch made.txt" }), "Done."];
let compared = 0;

for (const model of ["claude-sonnet-4-6", "gpt-4.1"]) {
  const mock = await startMockModel([...TURN, ...TURN, ...TURN, ...TURN]);
  let resume;
  for (const behavior of ["allow", "deny"]) {
    const session = await createSession({ model, env: mock.env, resume, canUseTool: async () => ({ behavior }) });
    for (const prompt of ["Go.", "Again."]) check((await ask(session, prompt)).result === "Done.", "a turn failed");
    resume = session.sessionId;
    await session.close();
  }
  mock.requests.reduce((last, request, index) => {
    check(request.bodyText.startsWith(last.bodyText.slice(0, -"]}".length)), `request ${index} to ${model} differs`);
    compared++;
    return request;
  });
  await mock.close();
}
console.log(compared);
