export const info = (id, more = {}) => ({ id, cwd: "/project", createdAt: 1000, ...more });

export const entry = (text) => ({ type: "note", text });

export const request = (id, sessionId, more = {}) => ({
  id,
  sessionId,
  toolUseID: `call-${id}`,
  toolName: "Bash",
  input: { command: "npm run deploy", action: "execute_command", resource: "npm run deploy" },
  reason: "No rule covers `npm run deploy`.",
  accesses: [],
  suggestions: ["Bash(npm run deploy)"],
  task: "Ship the release once the tests pass.",
  cwd: "/project",
  createdAt: 1000,
  ...more,
});

export const answered = (by) => ({ outcome: "answered", answer: { behavior: "allow" }, by, at: 2000 });
