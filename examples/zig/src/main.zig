//! Compile a kernel, run it, and check the result: on a GPU if there is one, else on the CPU.

const std = @import("std");
const kb = @import("kernbind");

const source =
    \\__global__ void saxpy(float a, const float* x, float* y, int n) {
    \\    int i = blockIdx.x * blockDim.x + threadIdx.x;
    \\    if (i < n) y[i] += a * x[i];
    \\}
;

pub fn main(init: std.process.Init) !void {
    errdefer if (kb.lastError()) |failure| std.log.err("{s}", .{failure.message});
    var stdout = std.Io.File.stdout().writerStreaming(init.io, &.{});
    const out = &stdout.interface;

    const device = try kb.detect();
    defer device.deinit();
    const program = try device.compile(.{ .text = .{ .format = .cuda, .source = source } });
    defer program.deinit();
    const saxpy = try program.kernel("saxpy");
    defer saxpy.deinit();

    const n = 1000;
    var values: [n]f32 = undefined;
    for (&values, 0..) |*value, i| value.* = @floatFromInt(i);
    const x = try device.fromArray(f32, &values);
    defer x.deinit();
    const y = try device.zeros(f32, &.{n});
    defer y.deinit();

    const workgroups: kb.WorkgroupCount = .{ .x = try kb.workgroupCount(n) };
    const done = try saxpy.dispatch(.{ 2.0, x, y, n }, workgroups);
    defer done.deinit();
    try done.wait();

    // A wrong argument is refused before anything runs.
    const doubles = try device.zeros(f64, &.{n});
    defer doubles.deinit();
    saxpy.launch(.{ 2.0, doubles, y, n }, workgroups) catch |err| switch (err) {
        error.InvalidArgument => {
            const failure = kb.takeError().?;
            defer failure.deinit();
            try out.print("Refused, as it should be: {s}\n", .{failure.value.message});
        },
        else => return err,
    };

    const result = try y.read();
    defer result.deinit();
    for (result.value.items, values) |got, value| if (got != 2 * value) return error.WrongResult;
    const name = try device.name();
    defer name.deinit();
    try out.print("{d} values correct on {s}\n", .{ n, name.value });
}
