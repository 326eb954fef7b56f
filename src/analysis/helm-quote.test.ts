import { expect, it } from "vitest";
import { maskValues } from "./helm-quote.ts";

const VALUES = [
  "args: [--email=keeper@example.com]\nname: web\nport: 31337\npin: hunter2",
  JSON.stringify({ key: "correct horse" }),
];

it.each([
  ["Error: template: a.yaml:3: at <.Values.name>: nil pointer", "template: a.yaml:3: at <.Values.name>: nil pointer"],
  ["unknown anchor 'Tr0ub4dor' referenced", "unknown anchor *** referenced"],
  ["no access for admin/hunter2@db", "no access for ***"],
  [`bad data ${btoa("correct horse")}`, "bad data ***=="],
  ["pin 1.2345678e+07 is too long", "pin *** is too long"],
  ["keeper@example.com is taken", "*** is taken"],
  ["no route to x-keeper@example.com/inbox", "no route to ***"],
  ['Service "web" and webhook: port 31337.', 'Service "***" and webhook: port ***'],
  ["correct\nhorse", "*** ***"],
  ['spec.type: Unsupported value: "made \\"up\\"": supported', "spec.type: Unsupported value: ***: supported"],
  ["port: Invalid value: 99999: too high", "port: Invalid value: ***: too high"],
  ['selector: Invalid value: v1.Selector{A:"b c"}: immutable', "selector: Invalid value: ***"],
  ["cannot unmarshal !!str `keeper@...` into int", "cannot unmarshal !!str *** into int"],
  ['illegal base64, error found in #10 byte of ...|pper@exa"}|...', "illegal base64, error found in ***"],
])("masks values in %j", (error, shown) => {
  expect(maskValues(error, VALUES)).toBe(shown);
});

it("masks every word of values that are no YAML", () => {
  expect(maskValues("bad token hunter2", ["a: [hunter2"])).toBe("bad token ***");
});
