// GitHub's own parsers. Reads {workflow, action, events} as JSON. Prints their errors, and whether each event starts the job.
import { readFileSync } from "node:fs";
import { Evaluator, Lexer, Parser, data } from "@actions/expressions";
import { NoOperationTraceWriter, convertWorkflowTemplate, parseWorkflow } from "@actions/workflow-parser";
import { parseAction } from "@actions/workflow-parser/actions/action-parser";

const { workflow, action, events } = JSON.parse(readFileSync(0, "utf8"));
const trace = new NoOperationTraceWriter();
const parsed = parseWorkflow({ name: "samehere.yml", content: workflow }, trace);
const template = await convertWorkflowTemplate(parsed.context, parsed.value);
const results = [parsed, parseAction({ name: "action.yml", content: action }, trace)];
const errors = results.flatMap((result) => result.context.errors.getErrors().map((error) => error.message));

// The parser has put `success() &&` in front of the job's condition.
const success = { name: "success", minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(true) };
const starts = events.map((github) => {
  const condition = new Parser(new Lexer(template.jobs[0].if.expression).lex().tokens, ["github"], [success]).parse();
  const context = JSON.parse(JSON.stringify({ github }), data.reviver);
  return new Evaluator(condition, context, new Map([["success", success]])).evaluate().coerceString() === "true";
});
console.log(JSON.stringify({ errors, starts }));
