import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";

/** How many handles are left once the collector and the finalisers have had their turns. */
export async function settled(liveHandles: () => number): Promise<number> {
  for (let turn = 0; turn < 20 && liveHandles() > 0; turn++) {
    await setImmediate();
    gc?.();
    await setImmediate();
  }
  return liveHandles();
}

export function failure<E>(Class: new (message: string) => E, action: () => unknown): E {
  try {
    action();
  } catch (error) {
    assert.ok(error instanceof Class, `${error} is no ${Class.name}`);
    return error;
  }
  assert.fail("it did not fail");
}

/** What a caller in plain JavaScript may pass. */
export const unchecked = (value: unknown) => value as never;

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

/** `exactly<T>()(value)` compiles only if the value's type is `T`. */
export const exactly =
  <Expected>() =>
  <Actual>(value: Actual, ..._: Same<Actual, Expected> extends true ? [] : [never]) =>
    value;
