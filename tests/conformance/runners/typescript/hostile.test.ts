// A package of awkward names compiles, and loads without running its comments.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as hostile from "hostile";
import { exactly } from "./support.js";

test("a name that is taken gains an underscore, and the rest stay", () => {
  assert.deepEqual(hostile.delete_.flat(), [1n, 2n, 3n, 4n]);
  assert.deepEqual(hostile.widen_, Uint8Array.of(7));
  assert.ok(hostile.Handle_.prototype instanceof hostile.Handle);
  assert.equal(new hostile.Error("text").name, "Error");
});

export async function uses(error: hostile.Error) {
  const made = await hostile.promises.then_(Int8Array.of(1), { toString_: 1 });
  exactly<hostile.Promise<"int8">>()(made).constructor_({ kind: "__proto__" });
  exactly<Uint8Array>()(made.close_("toString").data);
  exactly<"int8">()(made.equals_(made).first);
  exactly<string>()(error.name_);
  hostile.configure({ level: 2, verbose: true });
}
