// Prints the best microseconds for one dispatch of saxpy, with its event closed.

import * as kb from "kernbind";

const ROUNDS = 200;
const CALLS = 500;
const source = `
  __global__ void saxpy(float a, const float* x, float* y, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
  }`;

const device = kb.detect();
const saxpy = device.compile({ kind: "text", format: "cuda", source }).kernel("saxpy");
const [x, y] = [device.zeros([1024], "float32"), device.zeros([1024], "float32")];

let best = Infinity;
for (let round = 0; round < ROUNDS; round++) {
  const start = performance.now();
  for (let call = 0; call < CALLS; call++) saxpy.dispatch([2, x, y, 1024], 4).close();
  best = Math.min(best, performance.now() - start);
  device.synchronize();
}
console.log(((1000 * best) / CALLS).toFixed(3));
