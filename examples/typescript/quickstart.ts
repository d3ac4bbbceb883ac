// Compile a kernel, run it, and check the result: on a GPU if there is one, else on the CPU.

import assert from "node:assert/strict";
import * as kb from "kernbind";

const source = `
  __global__ void saxpy(float a, const float* x, float* y, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
  }`;

const device = kb.detect();
const saxpy = device.compile({ kind: "text", format: "cuda", source }).kernel("saxpy");

const values = Float32Array.from({ length: 1000 }, (_, index) => index);
using x = device.fromArray(values); // Buffer<"float32">
using y = device.zeros([1000], "float32");
await saxpy.dispatch([2, x, y, 1000], kb.workgroupCount(1000)).promises.wait();

// A wrong argument is refused before anything runs.
try {
  saxpy.dispatch([2, device.zeros([1000], "float64"), y, 1000], kb.workgroupCount(1000));
} catch (error) {
  if (!(error instanceof kb.InvalidArgumentError)) throw error;
  console.log(`Refused, as it should be: ${error.message}`);
}

const doubled = values.map((value) => 2 * value);
assert.deepEqual(y.read(), doubled);
console.log(`${y.size} values correct on ${device.name}`);
