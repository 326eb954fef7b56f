import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { type Ending, tellingLine, wasKilled } from "../log/ending.ts";
import { citing } from "../log/explain.ts";
import { quoting } from "../log/gist.ts";
import { byDepth } from "../log/messages.ts";
import { logsCommand, theContainer, theWorkload } from "../names.ts";
import { likely } from "../sign.ts";

/** Errors that only a change to the program or its image can mend. */
export const BUGS = [
  // Go and Rust
  /\bruntime error: |nil pointer dereference|assignment to entry in nil map|interface conversion: |concurrent map (?:read|write|iteration)|all goroutines are asleep|(?:close of|send on) (?:closed|nil) channel|flag redefined|duplicate metrics collector/,
  /called `Option::unwrap\(\)` on a `None` value|index out of bounds|attempt to \w{1,10} with overflow|stack overflow|has overflowed its stack/,
  // Python, Node and Ruby
  /\b(?:Import|ModuleNotFound|Attribute|Type|Name|Syntax|Indentation|Index|Key|ZeroDivision|Recursion|UnboundLocal|Assertion|NotImplemented|Reference|Range|NoMethod|Load|Argument)Error\b/,
  /No module named |Cannot find (?:module|package) |ERR_(?:MODULE_NOT_FOUND|REQUIRE_ESM|PACKAGE_PATH_NOT_EXPORTED|UNKNOWN_FILE_EXTENSION)|may indicate binary incompatibility|Error loading ASGI app|uninitialized constant|Bundler::GemNotFound/,
  // The JVM and .NET
  /\b(?:NullPointer|ClassNotFound|ClassCast|\w{0,6}IndexOutOfBounds|ConcurrentModification|NoSuchBeanDefinition|NullReference|IndexOutOfRange|InvalidCast|TypeLoad|MissingMethod)Exception\b/,
  /\b(?:NoClassDefFound|NoSuchMethod|NoSuchField|AbstractMethod|UnsupportedClassVersion|IncompatibleClassChange|StackOverflow|Verify)Error\b/,
  /required a bean of type|form a cycle|Could not load file or assembly|Unable to resolve service for type|Nest can't resolve dependencies/,
  // PHP and native code
  /PHP Parse error|Call to (?:undefined|a member function)|Class ["'][\w\\]{1,200}["'] not found|Failed opening required/,
  /Segmentation fault|\bSIGSEGV\b|double free or corruption|[Aa]ssertion .{1,200} failed|stack smashing detected/,
];

/** A crash that the runtime blames on the code. */
export function programBug(evidence: ContainerEvidence, { last }: Ending): Diagnosis | undefined {
  if (wasKilled(evidence)) return undefined;
  const line = last.flatMap(byDepth).find((text) => BUGS.some((bug) => bug.test(text)));
  if (!line) return undefined;
  const image = evidence.container.image || "its image";
  const advice = `This is a fault in the program or in how ${image} was built. Run the last version that worked in ${theWorkload(evidence)}, and give its authors the stack trace from ${logsCommand(evidence)}.`;
  return citing(likely("ApplicationError", quoting(`${theContainer(evidence)} crashes`, line), advice), line);
}

/** The program states why it stops, in words that point to no other cause. */
export function ownError(evidence: ContainerEvidence, ending: Ending): Diagnosis | undefined {
  const { reason, all } = ending;
  // Go's log.Fatal and many scripts state no level.
  const isLastWord = reason === all[0] && /\b(?:failed to|unable to|error)\b/i.test(reason?.lines[0] ?? "");
  if (!(reason?.stated || isLastWord) || wasKilled(evidence)) return undefined;
  const line = tellingLine(ending);
  const summary = quoting(`${theContainer(evidence)} stops with an error of its own`, line);
  const advice = `Read what led up to it with ${logsCommand(evidence)}, and look the message up in the program's documentation. If it began with a change to ${theWorkload(evidence)}, take that change back.`;
  return citing({ ...likely("ApplicationError", summary, advice), confidence: "Possible" }, line);
}
