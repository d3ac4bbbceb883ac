//! Each function fails to compile, with the words that end its line.

const kb = @import("kernbind");

var kernel: kb.Kernel = undefined;
var device: kb.Device = undefined;
var floats: kb.Buffer(f32) = undefined;
var address: *f32 = undefined;
var huge: u128 = 0;

export fn aFunction() void {
    kernel.launch(.{&aType}, .{ .x = 1 }) catch {}; // error: fn () callconv(.c) void cannot be a value
}
export fn aType() void {
    kernel.launch(.{f32}, .{ .x = 1 }) catch {}; // error: type cannot be a value
}
export fn aHostPointer() void {
    kernel.launch(.{.{ .data = address }}, .{ .x = 1 }) catch {}; // error: *f32 cannot be a value
}
export fn aWideInteger() void {
    kernel.launch(.{huge}, .{ .x = 1 }) catch {}; // error: u128 cannot be a value
}
export fn aMissingTry() void {
    kernel.launch(.{floats.size()}, .{ .x = 1 }) catch {}; // error: !usize cannot be a value
}
export fn noTuple() void {
    kernel.launch(floats, .{ .x = 1 }) catch {}; // error: expected a tuple or a slice of values
}
export fn anotherElement() void {
    floats.write(&[_]f64{1}) catch {}; // error: HostArray of f32, found f64
}
export fn rowsWithNoType() void {
    floats.write(&.{ .{ 1, 2 }, .{ 3, 4 } }) catch {}; // error: needs its type; write `&[_]f32{
}
export fn anotherBuffer() void {
    _ = kb.argumentBuffer(f64, floats) catch {}; // error: Buffer(f64)', found
}
export fn noLayout() void {
    _ = device.zeros(struct { x: f32 }, &.{1}) catch {}; // error: is no element type
}
