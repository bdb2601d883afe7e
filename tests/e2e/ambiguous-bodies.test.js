import assert from "node:assert/strict";
import { test } from "node:test";
import { assertError, assertServed, MASTER_KEY, MODEL, setup } from "./support/index.ts";

const MESSAGES = '"messages":[{"role":"user","content":"hi"}]';

function send(weir, members) {
  return weir.post("/v1/chat/completions", `{"model":"${MODEL}",${MESSAGES},${members}}`);
}

function testRefused(name, cases) {
  test(name, async (t) => {
    const { weir, provider } = await setup(t);
    for (const [members, field] of cases) {
      const reply = await send(weir, members);
      assert.equal(reply.status, 400, `${members} got ${reply.status}`);
      assert.match(reply.body.error.message, new RegExp(field, "i"));
    }
    assert.equal(provider.calls, 0);
  });
}

testRefused("a repeated key that weir meters by is refused, however it is escaped", [
  ['"model":"dearer"', "model"],
  ['"m\\u006fdel":"dearer"', "model"],
  [MESSAGES, "messages"],
  ['"max_tokens":1,"max_tokens":9999', "max_tokens"],
  ['"max_tokens":1,"max\\u005ftokens":9999', "max_tokens"],
  ['"max_completion_tokens":1,"max_completion_tokens":9999', "max_completion_tokens"],
  ['"n":1,"n":100', "\\bn\\b"],
  ['"stream":false,"stream":true', "stream"],
]);

testRefused("a metered key in another case is refused, as some parsers ignore case", [
  ['"Model":"dearer"', "model"],
  ['"max_tokens":1,"MAX_TOKENS":9999', "max_tokens"],
  ['"Stream":true', "stream"],
]);

testRefused(
  "a cap that is negative or not a whole number is refused",
  ["max_tokens", "max_completion_tokens", "n_predict"].flatMap((cap) =>
    ["-1", '"100"', "1.5", "true", "[1]", "1e400"].map((value) => [`"${cap}":${value}`, cap]),
  ),
);

testRefused("an n or stream that a lenient server would coerce is refused", [
  ['"n":"100"', "\\bn\\b"],
  ['"n":-1', "\\bn\\b"],
  ['"stream":"true"', "stream"],
  ['"stream":1', "stream"],
]);

test("a missing or mistyped model or messages is a 400 naming it", async (t) => {
  const { weir } = await setup(t);

  for (const field of ["model", "messages"]) {
    for (const value of [undefined, 7]) {
      assert.match(
        assertError(await weir.chat(MASTER_KEY, { [field]: value }), 400),
        new RegExp(field),
      );
    }
  }
});

test("a null cap, and a metered name inside another member, are not ambiguous", async (t) => {
  const { weir } = await setup(t);

  assertServed(await send(weir, '"max_tokens":null,"n":null,"stream":null'));
  assertServed(await send(weir, '"metadata":{"model":"a","max_tokens":"b"}'));
});
