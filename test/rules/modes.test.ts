import { BYPASS, fetch, lines, read, sampleProject, write } from "./support.ts";

const { verdicts } = sampleProject();
const task = (subagent_type) => ["Task", { subagent_type, description: "x", prompt: "x" }];
const plan = ["ExitPlanMode", { plan: "x" }];
const options = [
  { label: "a", description: "a" },
  { label: "b", description: "b" },
];
const question = ["AskUserQuestion", { questions: [{ question: "x?", header: "x", multiSelect: false, options }] }];

verdicts(
  "plan mode is a ceiling",
  { permissionMode: "plan", allowedTools: ["Read", "Write", "Bash", "mcp__notes"], askTools: ["Bash(touch:*)"] },
  {
    allow: [
      read("README.md"),
      "git log --oneline | head -5",
      "cd src && timeout 5 grep -c x a.ts 2>/dev/null",
      "cat $OUTSIDE/note.txt",
    ],
    ask: [read("$OUTSIDE/note.txt"), fetch("https://example.com"), plan, question],
    deny: [
      write("src/a.ts"),
      ["mcp__notes__list", {}],
      ...lines`
        git commit --amend --no-edit
        npm test
        touch made
        ls > out.txt
        ls | tee out.txt
        ls $(touch made)
        sudo ls
        PATH=. ls
        sed -i s/a/b/ README.md
        find . -delete
        git log $UNKNOWN
        ls "unclosed`,
    ],
  },
);

verdicts("reads in plan mode take the usual steps", { permissionMode: "plan" }, { ask: [read("README.md"), "ls"] });
verdicts(
  "the safety flag alone grants nothing",
  { allowDangerouslySkipPermissions: true },
  { ask: [write("b"), "ls"] },
);
verdicts("accepting plans grants no tool", { permissionMode: "autoAcceptPlans" }, { ask: [write("b")], allow: [plan] });
verdicts("a question is asked under bypass too", BYPASS, { ask: [question], allow: [plan, write("$OUTSIDE/x")] });
verdicts(
  "a rule accepts a plan, but answers no question",
  { allowedTools: ["ExitPlanMode, AskUserQuestion"] },
  { allow: [plan], ask: [question] },
);

verdicts(
  "subagents go by their type",
  { allowedTools: ["Task(explore)"], disallowedTools: ["Task(general*)"] },
  { allow: [task("explore")], deny: [task("general-purpose")] },
);

const confined = { sandbox: { autoAllow: true }, disallowedTools: ["Bash(git push:*)"] };
verdicts("the sandbox covers commands, short of secrets and the rules themselves", confined, {
  allow: ["npm install && make > out.txt", "cat $OUTSIDE/note.txt"],
  ask: ["$UNKNOWN", "cat .env", "echo x > .git/config", "assent approvals", write("a")],
  deny: ["git push"],
});
verdicts(
  "a confined command is read-only in plan mode",
  { ...confined, permissionMode: "plan" },
  { allow: ["npm test"], deny: [write("a")] },
);
