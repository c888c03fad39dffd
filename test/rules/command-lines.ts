// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are bash
import * as fc from "fast-check";

// No line holds a slash or `..`, so whatever bash makes of one, it stays in the test's own folder.
const pick = (...values) => fc.constantFrom(...values);
const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
const often = (weight, arbitrary) => ({ weight, arbitrary });

/** In a template, `@` is the first part, `%` the second, and `§` the first in quotes. */
const fill = (templates, first, second = first) =>
  fc
    .tuple(pick(...templates), first, second)
    .map(([template, one, other]) =>
      template.replace(/[@%§]/g, (mark) => ({ "@": one, "%": other, "§": quoted(one) })[mark]),
    );

const file = pick("plain", "free", "note", "locked", "n*", "no{t,p}e", "$f", '"$f"', "${f:-plain}", "$(echo note)");
const harmless = pick("ok go", "ok go", "ok go a", "true", "false", "echo a", "cat plain", "break", "continue", "exit");
const risky = pick("bad", "ok stop", "ok $x", "$c", '"$c"', "b\\ad", "{bad,x}", "ok {stop,go}", "ok st*", "ok -v stop");
const stateful = pick(
  ..."x=go|x=stop|x='go a'|c=bad|c=true|f=plain|f=note|f=free|f=locked|f+=x|unset f|read f|read x|local f=plain".split(
    "|",
  ),
  ..."cd sub|cd next|cd missing|cd -|pushd sub|popd|set -e|set -- stop|shift|MARK=1|export MARK=1|export f|g|g stop".split(
    "|",
  ),
  ..."n=1|n='a[$(bad)]'|((n))|: $((n + 1))|: $((08))|[[ n -eq 1 ]]|[ -v \"$n\" ]|: ${f:n}|: ${!n}|: ${f:=note}".split(
    "|",
  ),
);
const filed = fill(
  [
    ...["cat @", "head -n1 < @", "ok go > @", "echo a >> @", "echo a | tee @", "ok go 2> @", "ok go >& @", "> @"],
    ...[
      "sed -n p @",
      "sed -i s,e,x, @",
      "awk 1 @",
      "echo @ | xargs cat",
      "sort -o @ plain",
      "grep -r e @",
      "cp plain @",
    ],
    ...["echo a | sed 'w @'", `awk 'BEGIN { print 1 > "@" }'`, "find . -name @ -exec cat {} +", "cat <> @"],
  ],
  file,
);

const { line } = fc.letrec((tie) => ({
  line: fc.oneof(
    { maxDepth: 4, depthSize: "large" },
    often(5, fc.oneof(often(5, harmless), often(1, risky), often(4, stateful), often(3, filed))),
    often(6, fill(["@; %", "@ && %", "@ || %", "@\n%", "@ | %", "@ & wait; %", "@; %", "cd sub; @; %"], tie("line"))),
    often(
      3,
      fill(
        [
          ...[
            "(@)",
            "{ @; }",
            "! @",
            "if @; then %; fi",
            "if false; then @; else %; fi",
            "case a in b) @;; a) %;; esac",
          ],
          ...["for f in plain note; do @; done", "for x in go stop; do @; done; %", "for i in 1 2; do @; %; done"],
          ...["i=0; while ((i++ < 2)); do @; done", "g() { @; }; %", "g() { @; }; g; %", "ok() { @; }; %", "time @"],
          ...['ok go "$(@)"', "ok go `@`", "f=$(@)", "cat <(@)", 'ok go "${u:-$(@)}"', "ok go §", "ok go # @"],
          ...["ok go <<E\n$(@)\nE\n%", "ok go <<'E'\n@\nE\n%", "ok go <<-E\n\t@\n\tE\n%", "{ @; } < plain"],
          ...["bash -c §", "sh -c §", "eval §", "echo § | bash", "bash <<< §", "trap § EXIT", "f=note eval §"],
          ...["env @", "timeout 9 @", "command @", "CI=1 @", "MARK=1 @", "echo stop | xargs @", "exec @"],
        ],
        tie("line"),
      ),
    ),
  ),
}));

const STRAYS = [
  "\\",
  "\\\n",
  "'",
  '"',
  "''",
  '""',
  "\n",
  "#",
  " ",
  "\t",
  "\r",
  "$",
  "`",
  "(",
  ")",
  "{",
  "}",
  ";",
  "$'",
  "!",
  "*",
  "=",
];

/** Command lines built from bash's grammar, some with stray characters put in. */
export const commandLine = fc
  .tuple(
    line,
    fc.oneof(
      often(2, fc.constant([])),
      often(1, fc.array(fc.tuple(fc.nat(), pick(...STRAYS)), { minLength: 1, maxLength: 3 })),
    ),
  )
  .map(([text, strays]) =>
    strays.reduce(
      (sofar, [at, stray]) => sofar.slice(0, at % sofar.length) + stray + sofar.slice(at % sofar.length),
      text,
    ),
  );
